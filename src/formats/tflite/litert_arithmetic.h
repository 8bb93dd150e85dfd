// A TFLite file stores scales and leaves the integer arithmetic to the runtime. Readers make it
// explicit, with the multipliers and roundings of the reference kernels of LiteRT 2.4.1. This is
// what they share.
#pragma once

#include <limits>

#include "formats/tflite/lowering.h"

namespace npuforge::tflite {

/// What an activation lets through, in real values.
struct RealRange {
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
};

RealRange range_of(Activation activation);

/// Ties go away from zero. It saturates at the ends of int32, and NaN gives the lower.
int64_t nearest(float value);

/// The rescale of nearly every operator.
numeric::Rescale rounding_twice(double factor);

/// The rescale of 64-bit sums, which leave room for 15 bits of multiplier.
numeric::Rescale rounding_once_in_15_bits(double factor);

/// Ends in `activation`, in the stored values of the quantised `output`.
ir::Epilogue epilogue_for(const ir::Tensor& output, std::vector<numeric::Rescale> rescales,
                          RealRange activation = {});

/// For results that have no epilogue to put the activation in. Adds nothing if it cuts nothing.
Value clamp(Lowering& lowering, const Value& value, RealRange activation);

/// Of any quantised tensor, also one with a scale per channel, and of any float.
Value dequantize(Lowering& lowering, const Value& value);

}  // namespace npuforge::tflite
