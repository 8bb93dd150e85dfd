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

struct LineKernels {
  size_t vector_bytes;
  /// Encodes whole vectors of estimates until one is in doubt. Returns how many bytes that made.
  size_t (*estimate_sums)(const SumEstimate& estimate, const uint8_t* first, const uint8_t* second,
                          size_t count, uint8_t* output);
  /// output[i] = table[bytes[i]]
  void (*look_up)(const uint8_t* table, const uint8_t* bytes, size_t count, uint8_t* output);
};

// Each exists only on its own architecture.
extern const LineKernels kAvx2LineKernels;
extern const LineKernels kAvx512LineKernels;
extern const LineKernels kNeonLineKernels;

}  // namespace npuforge::kernels
