// The loops of line_kernels.h, written once. `Isa` is that of vectors.h, and also gives
//   Bytes        a vector of them
//   widen        a lane for each of the next bytes, flipped
//   any_at_most  whether some lane is at most a limit; all are below 2^31
//   largest      lane
//   ByteTable    a function of each byte of a vector
#pragma once

#include "kernels/micro/line_kernels.h"
#include "kernels/micro/vectors.h"

namespace npuforge::kernels {

template <typename Isa>
class LineLoopsOf {
  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;
  using Signed = decltype(Ints{} < Ints{});
  using V = VectorsOf<Isa>;
  using Whole = typename V::Whole;
  using Part = typename V::Part;
  static constexpr size_t kVectorBytes = V::kVectorBytes;
  static constexpr size_t kVectorLanes = V::kVectorLanes;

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
    V::for_each_vector(count, [&](auto at) { at.store(output, function(at.load(bytes))); });
  }

  /// Folding each row first keeps a float sum's error small.
  template <typename Vector>
  [[gnu::always_inline]] static void fold_window(const PoolWindow& window, auto fold, auto finish) {
    V::for_each_vector(window.pixel_bytes, [&](auto at) {
      const auto line = [&](size_t row) __attribute__((always_inline)) {
        const uint8_t* pixel = window.input.data + row * window.input.stride;
        auto result = reinterpret_cast<Vector>(at.load(pixel));
        for (size_t left = window.extent.columns; --left != 0;)
          result = fold(result, reinterpret_cast<Vector>(at.load(pixel += window.pixel_bytes)));
        return result;
      };
      Vector result = line(0);
      for (size_t row = 1; row < window.extent.rows; ++row) result = fold(result, line(row));
      at.store(window.output, reinterpret_cast<Ints>(finish(result)));
    });
  }

  static void pool(const PoolWindow& window) {
    using Bytes = typename Isa::Bytes;
    const auto larger = [](auto a, auto b) { return b > a ? b : a; };
    const auto same = [](auto result) { return result; };
    const auto count = static_cast<float>(window.extent.rows * window.extent.columns);
    switch (window.fold) {
      case PoolWindow::Fold::kLargestUint8:
        return fold_window<Bytes>(window, larger, same);
      case PoolWindow::Fold::kLargestInt8:
        return fold_window<decltype(Bytes{} < Bytes{})>(window, larger, same);
      case PoolWindow::Fold::kLargestFloat:
        return fold_window<Floats>(
            window, [&](Floats a, Floats b) { return b == b ? larger(a, b) : b; }, same);
      case PoolWindow::Fold::kMeanOfFloats:
        return fold_window<Floats>(
            window, [](Floats a, Floats b) { return a + b; },
            [&](Floats sum) { return sum / count; });
    }
  }

  /// The lanes of an input row from value `first` on.
  template <BlendedRow::Type kType>
  [[gnu::always_inline]] static Ints row_values(const uint8_t* row, size_t first, size_t left) {
    if constexpr (kType == BlendedRow::Type::kFloat32) {
      const size_t offset = first * kLaneBytes;
      return left >= kVectorLanes ? Whole{offset}.load(row)
                                  : Part{offset, left * kLaneBytes}.load(row);
    }
    constexpr uint8_t kFlip = kType == BlendedRow::Type::kInt8 ? 0x80 : 0;
    if (left >= kVectorLanes) return Isa::widen(row + first, kFlip) - kFlip;
    const Ints bytes = Part{first, left}.load(row);
    return Isa::widen(reinterpret_cast<const uint8_t*>(&bytes), kFlip) - kFlip;
  }

  /// The vertical factors come first, so they are applied once to each value of the input.
  template <BlendedRow::Type kType>
  static void weigh_rows(const BlendedRow& row) {
    const size_t values = row.input_pixels * row.channels;
    for (size_t done = 0; done < values; done += kVectorLanes) {
      const Ints upper = row_values<kType>(row.upper, done, values - done);
      const Ints lower = row_values<kType>(row.lower, done, values - done);
      const Whole at{done * kLaneBytes};
      if constexpr (kType == BlendedRow::Type::kInt8) {
        at.store(row.scratch[0], blend_fixed(upper, lower, row.distance));
      } else {
        const auto real = [](Ints lanes) {
          if (kType == BlendedRow::Type::kFloat32) return V::as_floats(lanes);
          return __builtin_convertvector(reinterpret_cast<Signed>(lanes), Floats);
        };
        at.store(row.scratch[0], reinterpret_cast<Ints>(real(upper) * (1 - row.distance)));
        at.store(row.scratch[1], reinterpret_cast<Ints>(real(lower) * row.distance));
      }
    }
  }

  static Ints blend_fixed(Ints before, Ints after, float distance) {
    return (before << BlendedRow::kFractionBits) +
           (after - before) * static_cast<uint32_t>(static_cast<int32_t>(distance));
  }

  template <BlendedRow::Type kType>
  [[gnu::always_inline]] static Ints blend_lanes(const BlendedRow& row, BlendedRow::Between column,
                                                 size_t channel) {
    const Whole left{(column.before * row.channels + channel) * kLaneBytes};
    const Whole right{(column.after * row.channels + channel) * kLaneBytes};
    if constexpr (kType == BlendedRow::Type::kInt8) {
      constexpr int kBits = 2 * BlendedRow::kFractionBits;
      const auto sum = reinterpret_cast<Signed>(
          blend_fixed(left.load(row.scratch[0]), right.load(row.scratch[0]), column.distance));
      return reinterpret_cast<Ints>((sum + (1 << (kBits - 1)) + (sum >> 31)) >> kBits);
    }
    const auto term = [&](Whole at, size_t side, float factor) {
      return V::as_floats(at.load(row.scratch[side])) * factor;
    };
    const Floats sum = term(left, 0, 1 - column.distance) + term(left, 1, 1 - column.distance) +
                       term(right, 0, column.distance) + term(right, 1, column.distance);
    if constexpr (kType == BlendedRow::Type::kFloat32) return reinterpret_cast<Ints>(sum);
    return reinterpret_cast<Ints>(__builtin_convertvector(sum + 0.5F, Signed));
  }

  /// Stores are whole vectors where the row has room: the next pixel mends what is too much.
  template <BlendedRow::Type kType>
  static void blend_row(const BlendedRow& shared) {
    const BlendedRow row = shared;
    weigh_rows<kType>(row);
    constexpr bool kIsFloat = kType == BlendedRow::Type::kFloat32;
    constexpr size_t kValueBytes = kIsFloat ? kLaneBytes : 1;
    constexpr uint8_t kFlip = kType == BlendedRow::Type::kInt8 ? 0x80 : 0;
    const typename Isa::Encoder encode({kFlip, 255, kFlip});
    const size_t end = row.output_pixels * row.channels * kValueBytes;
    for (size_t pixel = 0; pixel < row.output_pixels; ++pixel) {
      const BlendedRow::Between column = row.columns[pixel];
      for (size_t channel = 0; channel < row.channels;
           channel += (kIsFloat ? 1 : 2) * kVectorLanes) {
        Ints result = blend_lanes<kType>(row, column, channel);
        if constexpr (!kIsFloat) {
          const Ints next = blend_lanes<kType>(row, column, channel + kVectorLanes);
          result = encode(result, next, result, next);
        }
        constexpr size_t kBytes = kIsFloat ? kVectorBytes : kVectorBytes / 2;
        const size_t offset = (pixel * row.channels + channel) * kValueBytes;
        if (offset + kBytes <= end) {
          __builtin_memcpy(row.output + offset, &result, kBytes);
        } else {
          Part{offset, end - offset}.store(row.output, result);
        }
      }
    }
  }

  static void blend(const BlendedRow& row) {
    if (row.type == BlendedRow::Type::kFloat32) return blend_row<BlendedRow::Type::kFloat32>(row);
    if (row.type == BlendedRow::Type::kUint8) return blend_row<BlendedRow::Type::kUint8>(row);
    blend_row<BlendedRow::Type::kInt8>(row);
  }

  /// A key is a byte above its place counted backwards, so the largest key names the answer.
  static void arg_max(const uint8_t* bytes, Extent extent, uint8_t flip, uint8_t* places,
                      size_t place_bytes) {
    constexpr int kPlaceBits = 24;
    constexpr uint32_t kLastPlace = (1 << kPlaceBits) - 1;
    Ints backwards{};
    for (uint32_t lane = 0; lane < kVectorLanes; ++lane) backwards[lane] = kLastPlace - lane;
    const auto last = static_cast<uint32_t>(extent.columns - kVectorLanes);
    for (size_t row = 0; row < extent.rows; ++row, bytes += extent.columns, places += place_bytes) {
      const auto keys = [&](uint32_t at) {
        return Isa::widen(bytes + at, flip) << kPlaceBits | (backwards - at);
      };
      Ints best = keys(last);
      for (uint32_t at = 0; at < last; at += kVectorLanes) best = keys(at) > best ? keys(at) : best;
      const uint64_t place = ~Isa::largest(best) & kLastPlace;
      if (place_bytes == sizeof place) {
        __builtin_memcpy(places, &place, sizeof place);
      } else {
        __builtin_memcpy(places, &place, sizeof(uint32_t));
      }
    }
  }

  template <bool kSignMatters>
  [[gnu::noinline]] static void scale_planes_with(const ScaledPlanes& shared, size_t first,
                                                  size_t end, const uint8_t* input,
                                                  uint8_t* output) {
    const ScaledPlanes job = shared;  // byte stores may alias anything that is not local
    const typename Isa::Encoder encode(job.clamp);
    for (size_t i = first; i < end; ++i) {
      const ScaledPlane plane = job.planes[i];
      const Floats high = V::all(job.scales.high[i]);
      const Floats low = V::all(job.scales.low[i]);
      const Floats offset = V::all(job.scales.offsets[i]);
      const Floats negative = kSignMatters ? V::all(job.scales.negative_offsets[i]) : offset;
      const auto scaled = [&](const uint8_t* bytes) __attribute__((always_inline)) {
        const Ints sums = Isa::widen(bytes, 0) * static_cast<uint32_t>(plane.weight) +
                          static_cast<uint32_t>(plane.bias);
        return kSignMatters ? Isa::scale(sums, high, low, offset, negative)
                            : Isa::scale(sums, high, low, offset);
      };
      const auto vector = [&](const uint8_t* bytes) __attribute__((always_inline)) {
        return encode(scaled(bytes), scaled(bytes + kVectorLanes), scaled(bytes + 2 * kVectorLanes),
                      scaled(bytes + 3 * kVectorLanes));
      };
      const uint8_t* const from = input + plane.input_offset;
      uint8_t* const to = output + plane.output_offset;
      if (job.bytes < kVectorBytes) {
        const Part all{0, job.bytes};
        const Ints bytes = all.load(from);
        all.store(to, vector(reinterpret_cast<const uint8_t*>(&bytes)));
        continue;
      }
      // The last vector may overlap the one before.
      const size_t last = job.bytes - kVectorBytes;
      for (size_t done = 0; done < last; done += kVectorBytes)
        Whole{done}.store(to, vector(from + done));
      Whole{last}.store(to, vector(from + last));
    }
  }

  static void scale_planes(const ScaledPlanes& job, size_t first, size_t end, const uint8_t* input,
                           uint8_t* output) {
    [[maybe_unused]] const typename Isa::RoundingDown rounding;
    const auto loop =
        job.scales.negative_offsets ? scale_planes_with<true> : scale_planes_with<false>;
    loop(job, first, end, input, output);
  }

 public:
  static constexpr LineKernels kTable{kVectorBytes, estimate_sums, look_up,     pool,
                                      blend,        arg_max,       scale_planes};
};

}  // namespace npuforge::kernels
