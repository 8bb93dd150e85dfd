// The loops of line_kernels.h, written once. `Isa` is that of fused_loops.h, and also gives
//   widen        a lane for each of the next bytes, flipped
//   load_part    some bytes, followed by zeros
//   any_at_most  whether some lane is at most a limit; all are below 2^31
//   ByteTable    a function of each byte of a vector
#pragma once

#include "kernels/micro/line_kernels.h"

namespace npuforge::kernels {

template <typename Isa>
class LineLoopsOf {
  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;
  using Signed = decltype(Ints{} < Ints{});
  static constexpr size_t kVectorBytes = sizeof(Ints);
  static constexpr size_t kVectorLanes = kVectorBytes / kLaneBytes;

  /// Access to one vector of an array of `Whole` vectors, or to the `Part` of one at its end.
  struct Whole {
    size_t offset;

    [[gnu::always_inline]] Ints load(const uint8_t* array) const {
      Ints value;
      __builtin_memcpy(&value, array + offset, sizeof value);
      return value;
    }
    [[gnu::always_inline]] void store(uint8_t* array, Ints value) const {
      __builtin_memcpy(array + offset, &value, sizeof value);
    }
  };
  struct Part {
    size_t offset;
    size_t bytes;

    [[gnu::always_inline]] Ints load(const uint8_t* array) const {
      return Isa::load_part(array + offset, bytes);
    }
    [[gnu::always_inline]] void store(uint8_t* array, Ints value) const {
      Isa::store_part(array + offset, value, 0, bytes);
    }
  };

  [[gnu::always_inline]] static void for_each_vector(size_t bytes, const auto& body) {
    size_t done = 0;
    for (; done + kVectorBytes <= bytes; done += kVectorBytes) body(Whole{done});
    if (done != bytes) body(Part{done, bytes - done});
  }

  static size_t estimate_sums(const SumEstimate& shared, const uint8_t* first,
                              const uint8_t* second, size_t count, uint8_t* output) {
    const SumEstimate estimate = shared;  // byte stores may alias anything that is not local
    const typename Isa::Encoder encode(estimate.clamp);
    const Ints fraction_mask = ((1U << estimate.fraction_bits) - 1) - Ints{};
    const Signed fraction_bits = estimate.fraction_bits - Signed{};
    size_t done = 0;
    for (; done + kVectorBytes <= count; done += kVectorBytes) {
      Ints least = fraction_mask;
      Ints wholes[kLaneBytes];
#pragma GCC unroll 4
      for (size_t i = 0; i < kLaneBytes; ++i) {
        const size_t at = done + i * kVectorLanes;
        const Ints sum = Isa::widen(first + at, estimate.flips[0]) * estimate.factors[0] +
                         Isa::widen(second + at, estimate.flips[1]) * estimate.factors[1] +
                         estimate.constant;
        const Ints fraction = sum & fraction_mask;
        least = fraction < least ? fraction : least;
        wholes[i] = reinterpret_cast<Ints>(reinterpret_cast<Signed>(sum) >> fraction_bits);
      }
      if (Isa::any_at_most(least, estimate.doubt)) break;
      Whole{done}.store(output, encode(wholes[0], wholes[1], wholes[2], wholes[3]));
    }
    return done;
  }

  static void look_up(const uint8_t* table, const uint8_t* bytes, size_t count, uint8_t* output) {
    const typename Isa::ByteTable function(table);
    for_each_vector(count, [&](auto at) { at.store(output, function(at.load(bytes))); });
  }

 public:
  static constexpr LineKernels kTable{kVectorBytes, estimate_sums, look_up};
};

}  // namespace npuforge::kernels
