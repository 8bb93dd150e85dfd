// The sums of float32 layers, one table of loops per instruction set with vectors.
// micro_kernels.h explains why this header holds plain data only. Offsets and strides count bytes.
#pragma once

#include "kernels/micro/micro_kernels.h"

namespace npuforge::kernels {

/// output = clamp(biases + left * right + addend), summed in that order and step by step, however
/// the loops cut the work. The left value of a row and a step lies at the sum of their offsets.
struct IndexedProduct {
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
  bool resumes;  ///< the output takes the place of the biases
  /// As many bytes as `right` has are fetched into the cache from here. Null stands for the slice
  /// that follows each.
  const uint8_t* upcoming;
};

/// The sides of a patch in drivers/winograd.cc, which also explains its points.
constexpr size_t kPatchSide = 6;
constexpr size_t kPatchOutputs = 4;

/// output = clamp(the sums that the points stand for + biases + addend)
struct PatchSums {
  ByteRows points;  ///< each padded to whole vectors, as the biases are
  size_t channels;
  Extent extent;  ///< of the image from this patch on; no pixel beyond it is written
  const uint8_t* biases;
  const uint8_t* addend;  ///< null, or laid out as the output
  float min;
  float max;
  uint8_t* output;
  size_t pixel_stride;
  size_t row_stride;
};

/// One row of a depthwise layer's output. A pixel is at least a vector.
struct DepthwiseRow {
  ByteRows input;   ///< from the first row of taps that is inside the image
  size_t tap_rows;  ///< that are inside it
  size_t input_pixels;
  size_t pad_before;
  size_t output_pixels;
  size_t pixel_bytes;
  const uint8_t* weights;  ///< [row][column][channel], from that same row
  const uint8_t* biases;
  float min;
  float max;
  uint8_t* output;
};
using DepthwiseLoop = void (*)(const DepthwiseRow& row);

struct ProductKernels {
  size_t lanes;  ///< of a vector
  size_t panel_columns;
  void (*multiply)(const IndexedProduct& product);
  /// From 9 arrays of `bytes` each, a whole number of vectors, to 36.
  void (*transform_filters)(const uint8_t* taps, size_t bytes, uint8_t* points);
  /// From 36 pixels, row by row, to as many points, which are written in whole vectors.
  void (*transform_patch)(const uint8_t* const* pixels, size_t channels, uint8_t* points,
                          size_t stride);
  void (*finish_patch)(const PatchSums& patch);
  /// For so many taps along a row, and that stride. Null for uncommon ones.
  DepthwiseLoop (*depthwise_loop)(size_t taps, size_t stride);
};

// Each exists only on its own architecture.
extern const ProductKernels kAvx2ProductKernels;
extern const ProductKernels kAvx512ProductKernels;
extern const ProductKernels kNeonProductKernels;

}  // namespace npuforge::kernels
