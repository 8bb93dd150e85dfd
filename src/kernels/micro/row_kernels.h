// Loops over rows of float32 values, one table of them per instruction set with vectors.
// micro_kernels.h explains why this header holds plain data only. Nothing needs alignment or slack,
// and strides count bytes.
#pragma once

#include "kernels/micro/micro_kernels.h"

namespace npuforge::kernels {

struct FloatOperand {
  const uint8_t* data;
  size_t stride;
  bool one_per_row;  ///< its first value stands for the whole row
};

/// Rows of results, which follow each other.
struct FloatLines {
  /// Those up to kLeakyRelu have two operands.
  enum class Function : uint8_t {
    // clang-format off
    kAdd, kSubtract, kMultiply, kDivide, kLeakyRelu,
    kClamp, kHardSwish, kLogistic, kSwish, kGelu, kGeluByTanh, kErf, kTanh,
    // clang-format on
  };

  Function function;
  float min;  ///< of kClamp, which NaN passes
  float max;
  Extent extent;
  FloatOperand operands[2];
  uint8_t* output;
};

/// output = softmax(scale * input + mask). The output may be the input, and has its stride.
struct SoftmaxRows {
  Extent extent;
  ByteRows input;
  float scale;
  FloatOperand mask;  ///< or null
  bool ignore_nan;    ///< a row of NaN becomes one of zeros
  uint8_t* output;
};

/// As ir::LayerNormalize defines it, on rows that follow each other.
struct NormalizedRows {
  Extent extent;
  const uint8_t* input;
  const uint8_t* gains;
  const uint8_t* biases;
  float epsilon;
  bool centered;
  uint8_t* output;
};

struct RowKernels {
  /// Arithmetic and clamps are exact. Both forms of GELU are within 2^-22 times their argument, and
  /// the other functions within 4 units in the last place, or 2^-126 (swish: 2^-119).
  void (*map)(const FloatLines& lines);
  /// A weight under e^-80 of the largest is zero.
  void (*softmax)(const SoftmaxRows& rows);
  void (*normalize)(const NormalizedRows& rows);
  /// Stores the mean of `count` values.
  void (*average)(const uint8_t* values, size_t count, uint8_t* output);
  /// Moves any values of four bytes. `extent` is that of the input.
  void (*transpose)(ByteRows input, Extent extent, uint8_t* output, size_t stride);
};

// Each exists only on its own architecture.
extern const RowKernels kAvx2RowKernels;
extern const RowKernels kAvx512RowKernels;
extern const RowKernels kNeonRowKernels;

}  // namespace npuforge::kernels
