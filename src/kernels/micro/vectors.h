// What the loops over floats share, written once. `Isa` is that of fused_loops.h, and also gives
//   load_part      some bytes, followed by zeros
//   multiply_add   a * b + c, rounded once
#pragma once

#include <utility>

#include "kernels/micro/fused_kernels.h"

namespace npuforge::kernels {

template <typename Isa>
struct VectorsOf {
  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;
  static constexpr size_t kVectorBytes = sizeof(Ints);
  static constexpr size_t kVectorLanes = kVectorBytes / kLaneBytes;
  using Lanes = std::make_index_sequence<kVectorLanes>;

  static Floats as_floats(Ints lanes) { return reinterpret_cast<Floats>(lanes); }
  static Ints as_ints(Floats lanes) { return reinterpret_cast<Ints>(lanes); }
  static Floats all(float value) { return value - Floats{}; }
  [[gnu::always_inline]] static Floats all_at(const uint8_t* from) {
    float value;
    __builtin_memcpy(&value, from, sizeof value);
    return all(value);
  }

  /// Access to one vector of an array of `Whole` vectors, or to the `Part` of one at its end.
  struct Whole {
    size_t offset;

    [[gnu::always_inline]] Ints load(const uint8_t* array) const {
      Ints value;
      __builtin_memcpy(&value, array + offset, sizeof value);
      return value;
    }
    [[gnu::always_inline]] Floats floats(const uint8_t* array) const {
      return as_floats(load(array));
    }
    [[gnu::always_inline]] void store(uint8_t* array, auto value) const {
      __builtin_memcpy(array + offset, &value, sizeof value);
    }
    /// `values`, with `filler` in the lanes past the array's end.
    [[gnu::always_inline]] Floats filled(Floats values, float /*filler*/) const { return values; }
  };
  struct Part {
    size_t offset;
    size_t bytes;

    [[gnu::always_inline]] Ints load(const uint8_t* array) const {
      return Isa::load_part(array + offset, bytes);
    }
    [[gnu::always_inline]] Floats floats(const uint8_t* array) const {
      return as_floats(load(array));
    }
    [[gnu::always_inline]] void store(uint8_t* array, auto value) const {
      Isa::store_part(array + offset, reinterpret_cast<Ints>(value), 0, bytes);
    }
    [[gnu::always_inline]] Floats filled(Floats values, float filler) const {
      return lane_offsets(Lanes()) < static_cast<uint32_t>(bytes) ? values : all(filler);
    }
  };

  [[gnu::always_inline]] static void for_each_vector(size_t bytes, const auto& body) {
    size_t done = 0;
    for (; done + kVectorBytes <= bytes; done += kVectorBytes) body(Whole{done});
    if (done != bytes) body(Part{done, bytes - done});
  }

  /// The fold of all lanes, in each of them.
  template <size_t kDistance = kVectorLanes / 2>
  [[gnu::always_inline]] static Floats across(Floats values, auto fold) {
    values = fold(values, swapped<kDistance>(values, Lanes()));
    if constexpr (kDistance > 1) return across<kDistance / 2>(values, fold);
    return values;
  }

  /// Each round weaves the upper half of the rows into the lower.
  [[gnu::always_inline]] static void transpose_square(Floats (&rows)[kVectorLanes]) {
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctz(kVectorLanes); ++round) {
      Floats next[kVectorLanes];
#pragma GCC unroll 8
      for (size_t i = 0; i < kVectorLanes / 2; ++i) {
        next[2 * i] = woven<0>(rows[i], rows[i + kVectorLanes / 2], Lanes());
        next[2 * i + 1] = woven<kVectorLanes / 2>(rows[i], rows[i + kVectorLanes / 2], Lanes());
      }
#pragma GCC unroll 16
      for (size_t i = 0; i < kVectorLanes; ++i) rows[i] = next[i];
    }
  }

 private:
  template <size_t... kLane>
  static Ints lane_offsets(std::index_sequence<kLane...> /*lanes*/) {
    return Ints{kLane * kLaneBytes...};
  }
  template <size_t kDistance, size_t... kLane>
  static Floats swapped(Floats values, std::index_sequence<kLane...> /*lanes*/) {
    return __builtin_shufflevector(values, values, (kLane ^ kDistance)...);
  }
  template <size_t kFirst, size_t... kLane>
  static Floats woven(Floats a, Floats b, std::index_sequence<kLane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (kFirst + kLane / 2 + kLane % 2 * kVectorLanes)...);
  }
};

}  // namespace npuforge::kernels
