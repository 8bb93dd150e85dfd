// Loops of float_kernels.h, written once over the compiler's vector types.
//
// `Math` gives the type `Vector`, the size of a tile as `kRows` and `kVectors`, `widen<kBfloat>`
// for a vector of 16-bit floats, and `add_product(sum, a, b)`. It must have internal linkage, which
// every instantiation then shares: see pieces.h.
#pragma once

#include "kernels/micro/float_kernels.h"

namespace npuforge::kernels {

template <typename Math>
class FloatLoops {
  using Vector = typename Math::Vector;
  using Operation = FloatCombination::Operation;
  static constexpr size_t kWidth = sizeof(Vector) / sizeof(float);
  static constexpr size_t kPanelVectors = kPanelColumns / kWidth;

 public:
  static void multiply(const FloatProduct& product) {
    const size_t vectors = (product.extent.columns + kWidth - 1) / kWidth;
    for (size_t first = 0; first < vectors; first += Math::kVectors) {
      if (product.bfloat) {
        multiply_rows<true, Math::kRows, 1>(product, first, 0);
        if (first + 1 < vectors) multiply_rows<true, Math::kRows, 1>(product, first + 1, 0);
      } else if (first + 1 < vectors) {
        multiply_rows<false, Math::kRows, 2>(product, first, 0);
      } else {
        multiply_rows<false, Math::kRows, 1>(product, first, 0);
      }
    }
  }

  static void combine(const FloatCombination& job) {
    switch (job.operation) {
      case Operation::kMaximum:
        return combine_by(job, [](Vector a, Vector b) { return a < b ? b : a; });
      case Operation::kMinimum:
        return combine_by(job, [](Vector a, Vector b) { return b < a ? b : a; });
      case Operation::kAdd:
        return combine_by(job, [](Vector a, Vector b) { return a + b; });
      case Operation::kDivide:
        return combine_by(job, [](Vector a, Vector b) { return a / b; });
      case Operation::kSubtract:
        return combine_by(job, [](Vector a, Vector b) { return a - b; });
      case Operation::kMultiply:
        return combine_by(job, [](Vector a, Vector b) { return a * b; });
    }
  }

 private:
  static_assert(Math::kVectors == 2 && FloatProduct::kRowGranule % Math::kRows == 0);

  [[gnu::always_inline]] static Vector load(const float* from) {
    Vector vector;
    __builtin_memcpy(&vector, from, sizeof vector);
    return vector;
  }
  [[gnu::always_inline]] static void store(float* to, Vector vector) {
    __builtin_memcpy(to, &vector, sizeof vector);
  }

  template <typename Function>
  static void combine_by(FloatCombination job, const Function& function) {
    for (; job.rows != 0; --job.rows, job.values += kPanelColumns) {
#pragma GCC unroll 4
      for (size_t i = 0; i < kPanelColumns; i += kWidth)
        store(job.values + i, function(load(job.values + i), load(job.operands + i)));
      job.operands += job.operand_stride;
    }
  }

  /// The rows from `row` on, in ever smaller tiles.
  template <bool kBfloat, size_t kRows, size_t kVectors>
  static void multiply_rows(const FloatProduct& product, size_t first_vector, size_t row) {
    for (; row + kRows <= product.extent.rows; row += kRows)
      multiply_tile<kBfloat, kRows, kVectors>(product, first_vector, row);
    if constexpr (kRows > 1)
      multiply_rows<kBfloat,
                    (kRows > 8   ? 8
                     : kRows > 4 ? 4
                                 : kRows / 2),
                    kVectors>(product, first_vector, row);
  }

  /// Where a vector's lanes start in an array of [panel][`length`][kPanelColumns].
  static constexpr size_t place_of(size_t vector, size_t length) {
    return vector / kPanelVectors * length * kPanelColumns + vector % kPanelVectors * kWidth;
  }

  template <bool kBfloat, size_t kRows, size_t kVectors>
  [[gnu::noinline]] static void multiply_tile(const FloatProduct& product, size_t first_vector,
                                              size_t row) {
    Vector sums[kRows * kVectors];
#pragma GCC unroll 24
    for (size_t i = 0; i < kRows * kVectors; ++i) sums[i] = Vector{};

    const size_t stride = product.left_stride;
    const float* left = product.left + row * stride;
    const uint16_t* right = product.right + place_of(first_vector, product.depth);
    const size_t apart = place_of(1, product.depth);
    const uint16_t* const end = right + kPanelColumns * product.depth;
    for (; right != end; ++left, right += kPanelColumns) {
      Vector weights[kVectors];
#pragma GCC unroll 2
      for (size_t v = 0; v < kVectors; ++v)
        weights[v] = Math::template widen<kBfloat>(right + v * apart);
#pragma GCC unroll 12
      for (size_t r = 0; r < kRows; ++r) {
        // Unlike an addition, subtracting zero compiles to a bare broadcast.
        const Vector value = left[r * stride] - Vector{};
#pragma GCC unroll 2
        for (size_t v = 0; v < kVectors; ++v)
          Math::add_product(sums[r * kVectors + v], value, weights[v]);
      }
    }

    float* const to = product.sums + row * kPanelColumns;
    const size_t rows = product.extent.rows;
#pragma GCC unroll 24
    for (size_t i = 0; i < kRows * kVectors; ++i)
      store(to + place_of(first_vector + i % kVectors, rows) + i / kVectors * kPanelColumns,
            sums[i]);
  }
};

}  // namespace npuforge::kernels
