// The innermost loops of layers with constant weights, one table of them per instruction set with
// vectors. A tile of sums stays in registers from its biases to its output. micro_kernels.h
// explains why this header holds plain data only.
//
// A *lane* is 32 bits: one sum, one float, or the two or four narrow values whose products one
// instruction adds to a sum. A driver *stages* the input under a block of pixels, with its padding
// and in the form that the products take, and lists where each pixel and each step of a sum lies.
// Offsets and strides count bytes. A *word* is an int16; sums of words are int64 outside a tile.
#pragma once

#include "kernels/micro/micro_kernels.h"

namespace npuforge::kernels {

constexpr size_t kLaneBytes = 4;
/// Staging may write, and a tile read, this far past the staged values.
constexpr size_t kStagingSlack = 256;

/// `before` values of padding, `count` of the input, and `after` of padding.
struct StagedRow {
  const uint8_t* sources[kLaneBytes];  ///< read exactly
  size_t before;
  size_t count;
  size_t after;
  uint8_t flip;      ///< a byte is staged as byte ^ flip, and widened with zeros
  uint32_t padding;  ///< a whole lane of it
  uint8_t* staged;
};

/// Takes a sum x to floor(x * high + (x * low + offset)), by two fused multiply-adds that round
/// down. Each member has one entry for each channel.
struct FloatScales {
  const float* high;
  const float* low;
  const float* offsets;
  const float* negative_offsets;  ///< for x < 0; null if `offsets` serve
};

/// byte = lowest + clamp(scaled sum + offset, 0, range), in 8 bits that wrap.
struct ByteClamp {
  int16_t offset;
  uint8_t range;
  uint8_t lowest;
};

/// What all blocks of a layer share. Arrays by channel are padded to whole vectors.
struct FusedLayer {
  size_t steps;
  const uint32_t* step_offsets;   ///< from a pixel's place
  const uint32_t* pixel_offsets;  ///< from the start of the staged block
  /// [panel][step][channel] lanes. The last panel is only as many vectors wide as it needs.
  const uint8_t* weights;
  const uint8_t* biases;  ///< lanes, or int64 for words
  FloatScales scales;     ///< if `high` is null, integer sums are stored as they are
  ByteClamp clamp;
  float min;  ///< of float sums; NaN passes
  float max;
  size_t safe_steps;  ///< of words: a sum over so many steps fits a lane
};

struct FusedBlock {
  const uint8_t* staged;
  size_t pixels;
  size_t first_channel;  ///< starts a panel
  size_t channels;
  /// Null, or a vector for each pixel that is taken off each of its vectors of integer sums.
  const uint8_t* excess;
  uint8_t* output;  ///< of the first pixel and channel; written exactly
  size_t output_stride;
};

struct FusedLoops {
  size_t values_per_lane;
  bool signed_bytes;  ///< how the products read staged bytes; weights are always signed
  /// Stages the first source.
  void (*copy)(const StagedRow& row);
  /// Stages a lane for each place, with one value from each of `values_per_lane` sources.
  void (*interleave)(const StagedRow& row);
  /// Each step takes one lane of a pixel for all channels. Floats have product_kernels.h instead.
  void (*dense)(const FusedLayer& layer, const FusedBlock& block);
  /// Each channel takes its own lane.
  void (*depthwise)(const FusedLayer& layer, const FusedBlock& block);
};

struct FusedKernels {
  size_t lanes;  ///< of a vector
  size_t panel_channels;
  FusedLoops bytes;
  FusedLoops words;
  FusedLoops floats;
};

// Each exists only on its own architecture.
extern const FusedKernels kAvx2FusedKernels;
extern const FusedKernels kAvx512FusedKernels;
extern const FusedKernels kNeonFusedKernels;
extern const FusedKernels kNeonDotFusedKernels;

}  // namespace npuforge::kernels
