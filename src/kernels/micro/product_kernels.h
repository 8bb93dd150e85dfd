// Products of float32 matrices, one table of loops per instruction set with vectors.
// micro_kernels.h explains why this header holds plain data only. Offsets and strides count bytes.
#pragma once

#include "kernels/micro/micro_kernels.h"

namespace npuforge::kernels {

/// output = clamp(biases + left * right + addend), summed in that order and step by step, however
/// the loops cut the work. The left value of a row and a step lies at the sum of their offsets.
struct PanelProduct {
  Extent extent;
  size_t steps;
  const uint8_t* left;
  const uint32_t* row_offsets;
  const uint32_t* step_offsets;
  /// [panel][step][column]. The last panel is only as many vectors wide as it needs.
  const uint8_t* right;
  const uint8_t* biases;          ///< null, or padded to whole vectors
  const uint8_t* addend;          ///< null, or laid out as the output and apart from it
  float min = -__builtin_inff();  ///< NaN passes
  float max = __builtin_inff();
  uint8_t* output;  ///< written exactly
  size_t output_stride;
};

struct ProductKernels {
  size_t lanes;  ///< of a vector
  size_t panel_columns;
  void (*multiply)(const PanelProduct& product);
};

// Each exists only on its own architecture.
extern const ProductKernels kAvx2ProductKernels;
extern const ProductKernels kAvx512ProductKernels;
extern const ProductKernels kNeonProductKernels;

}  // namespace npuforge::kernels
