// Loops along plain arrays, one table of them per instruction set with vectors. micro_kernels.h
// explains why this header holds plain data only. Nothing needs alignment or slack.
#pragma once

#include "kernels/micro/fused_kernels.h"

namespace npuforge::kernels {

/// An estimate of two bytes' weighted sum, in fixed point that wraps:
/// (first ^ flip) * factor + (second ^ flip) * factor + constant.
struct SumEstimate {
  uint8_t flips[2];
  uint32_t factors[2];
  uint32_t constant;
  int32_t fraction_bits;
  uint32_t doubt;  ///< the whole part may be wrong if the fraction is at most this
  ByteClamp clamp;
};

/// One pixel from a window of pixels. NaN counts as the largest float.
struct PoolWindow {
  enum class Fold : uint8_t { kLargestUint8, kLargestInt8, kLargestFloat, kMeanOfFloats };

  Fold fold;
  ByteRows input;  ///< from the window's first pixel
  Extent extent;   ///< in pixels
  size_t pixel_bytes;
  uint8_t* output;
};

/// A row of a bilinear resize, in the arithmetic of ir::Interpolate.
struct BlendedRow {
  enum class Type : uint8_t { kFloat32, kUint8, kInt8 };
  static constexpr int kFractionBits = 10;

  struct Between {
    uint32_t before;
    uint32_t after;
    float distance;  ///< from `before`; for int8 in steps of 2^-kFractionBits
  };

  Type type;
  size_t channels;
  size_t input_pixels;
  size_t output_pixels;
  const Between* columns;
  const uint8_t* upper;
  const uint8_t* lower;
  float distance;
  /// Each has a lane for every value of an input row, and then kStagingSlack bytes.
  uint8_t* scratch[2];
  uint8_t* output;
};

/// Its sums are bias + byte * weight, of unsigned bytes.
struct ScaledPlane {
  size_t input_offset;
  size_t output_offset;
  int32_t weight;
  int32_t bias;
};

/// No input may overlap an output.
struct ScaledPlanes {
  const ScaledPlane* planes;
  size_t bytes;        ///< of each
  FloatScales scales;  ///< its channels are the planes
  ByteClamp clamp;
};

struct LineKernels {
  size_t vector_bytes;
  /// Encodes whole vectors of estimates until one is in doubt. Returns how many bytes that made.
  size_t (*estimate_sums)(const SumEstimate& estimate, const uint8_t* first, const uint8_t* second,
                          size_t count, uint8_t* output);
  /// output[i] = table[bytes[i]]
  void (*look_up)(const uint8_t* table, const uint8_t* bytes, size_t count, uint8_t* output);
  void (*pool)(const PoolWindow& window);
  void (*blend)(const BlendedRow& row);
  /// places[row] = the first column with the largest byte ^ flip, as an integer of 4 or 8 bytes.
  /// A row has at least a byte for each lane of a vector, and at most 2^24.
  void (*arg_max)(const uint8_t* bytes, Extent extent, uint8_t flip, uint8_t* places,
                  size_t place_bytes);
  /// Those from `first` up to `end`.
  void (*scale_planes)(const ScaledPlanes& job, size_t first, size_t end, const uint8_t* input,
                       uint8_t* output);
};

// Each exists only on its own architecture.
extern const LineKernels kAvx2LineKernels;
extern const LineKernels kAvx512LineKernels;
extern const LineKernels kNeonLineKernels;

}  // namespace npuforge::kernels
