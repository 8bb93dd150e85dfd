// The transforms of product_kernels.h, written once. `Isa` is that of vectors.h.
#pragma once

#include "kernels/micro/product_kernels.h"
#include "kernels/micro/vectors.h"

namespace npuforge::kernels {

template <typename Isa>
class WinogradLoopsOf {
  using V = VectorsOf<Isa>;
  using Floats = typename Isa::Floats;
  using Whole = typename V::Whole;
  using Line = Floats[kPatchSide];

  /// A line is evaluated at 0, kA, -kA, kB, -kB and infinity. These lose a third as much as 1 and 2
  /// do, and their powers are still exact.
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kAA = kA * kA;
  static constexpr float kBB = kB * kB;

  [[gnu::always_inline]] static Floats plus(Floats sum, float factor, Floats value) {
    return Isa::multiply_add(V::all(factor), value, sum);
  }

  [[gnu::always_inline]] static void spread_taps(Line& g) {
    const auto at = [&](float point, float divisor) {
      return plus(plus(g[0], point, g[1]), point * point, g[2]) * (1 / divisor);
    };
    constexpr float kForA = 2 * kAA * (kAA - kBB);
    constexpr float kForB = 2 * kBB * (kBB - kAA);
    assign(g, g[0] * (1 / (kAA * kBB)), at(kA, kForA), at(-kA, kForA), at(kB, kForB),
           at(-kB, kForB), g[2]);
  }

  [[gnu::always_inline]] static void spread_values(Line& d) {
    const Floats even_a = plus(d[4], -kBB, d[2]);
    const Floats odd_a = plus(d[3], -kBB, d[1]);
    const Floats even_b = plus(d[4], -kAA, d[2]);
    const Floats odd_b = plus(d[3], -kAA, d[1]);
    assign(d, plus(even_a, -kAA, plus(d[2], -kBB, d[0])), plus(even_a, kA, odd_a),
           plus(even_a, -kA, odd_a), plus(even_b, kB, odd_b), plus(even_b, -kB, odd_b),
           plus(plus(d[5], -kBB, d[3]), -kAA, odd_a));
  }

  [[gnu::always_inline]] static void gather_sums(Line& m) {
    const Floats even_a = m[1] + m[2];
    const Floats odd_a = m[1] - m[2];
    const Floats even_b = m[3] + m[4];
    const Floats odd_b = m[3] - m[4];
    assign(m, m[0] + even_a + even_b, plus(odd_a * kA, kB, odd_b), plus(even_a * kAA, kBB, even_b),
           plus(plus(m[5], kAA * kA, odd_a), kBB * kB, odd_b));
  }

  [[gnu::always_inline]] static void assign(Line& line, auto... values) {
    size_t i = 0;
    ((line[i++] = values), ...);
  }

  /// Applies `kTransform` down the columns of a square of `kIn`, and then along the rows.
  template <size_t kIn, size_t kOut, auto kTransform>
  [[gnu::always_inline]] static void transform(const auto& load, const auto& store) {
    Line rows[kOut];
#pragma GCC unroll 6
    for (size_t x = 0; x < kIn; ++x) {
      Line column;
#pragma GCC unroll 6
      for (size_t y = 0; y < kIn; ++y) column[y] = load(y, x);
      kTransform(column);
#pragma GCC unroll 6
      for (size_t y = 0; y < kOut; ++y) rows[y][x] = column[y];
    }
#pragma GCC unroll 6
    for (size_t y = 0; y < kOut; ++y) {
      kTransform(rows[y]);
#pragma GCC unroll 6
      for (size_t x = 0; x < kOut; ++x) store(y, x, rows[y][x]);
    }
  }

 public:
  [[gnu::flatten]] static void transform_filters(const uint8_t* taps, size_t bytes,
                                                 uint8_t* points) {
    for (Whole at{0}; at.offset < bytes; at.offset += V::kVectorBytes) {
      transform<3, kPatchSide, spread_taps>(
          [&](size_t y, size_t x) { return at.floats(taps + (y * 3 + x) * bytes); },
          [&](size_t y, size_t x, Floats value) {
            at.store(points + (y * kPatchSide + x) * bytes, value);
          });
    }
  }

  [[gnu::flatten]] static void transform_patch(const uint8_t* const* pixels, size_t channels,
                                               uint8_t* points, size_t stride) {
    V::for_each_vector(channels * kLaneBytes, [&](auto at) {
      uint8_t* to = points;
      transform<kPatchSide, kPatchSide, spread_values>(
          [&](size_t y, size_t x) { return at.floats(pixels[y * kPatchSide + x]); },
          [&](size_t /*y*/, size_t /*x*/, Floats value) {
            Whole{at.offset}.store(to, value);
            to += stride;
          });
    });
  }

  [[gnu::flatten]] static void finish_patch(const PatchSums& shared) {
    const PatchSums patch = shared;  // byte stores may alias anything that is not local
    const Floats min = V::all(patch.min);
    const Floats max = V::all(patch.max);
    V::for_each_vector(patch.channels * kLaneBytes, [&](auto at) {
      const Whole whole{at.offset};
      const Floats biases = whole.floats(patch.biases);
      transform<kPatchSide, kPatchOutputs, gather_sums>(
          [&](size_t y, size_t x) {
            return whole.floats(patch.points.data + (y * kPatchSide + x) * patch.points.stride);
          },
          [&](size_t y, size_t x, Floats sum) {
            if (y >= patch.extent.rows || x >= patch.extent.columns) return;
            const size_t offset = y * patch.row_stride + x * patch.pixel_stride;
            sum += biases;
            if (patch.addend) sum += at.floats(patch.addend + offset);
            at.store(patch.output + offset, Isa::clamp(sum, min, max));
          });
    });
  }
};

}  // namespace npuforge::kernels
