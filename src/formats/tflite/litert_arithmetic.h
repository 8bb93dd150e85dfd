// A TFLite file stores scales and leaves the integer arithmetic to the runtime. Readers make it
// explicit, with the multipliers and roundings of the reference kernels of LiteRT 2.4.1. This is
// what they share.
#pragma once

#include "formats/tflite/lowering.h"

namespace npuforge::tflite {

RealRange range_of(Activation activation);

/// Ties go away from zero. It saturates at the ends of int32, and NaN gives the lower.
int64_t nearest(float value);

/// The rescale of a fully connected layer.
numeric::Rescale rounding_in_float64(double factor);

/// The rescale of 64-bit sums, which leave room for 15 bits of multiplier.
numeric::Rescale rounding_once_in_15_bits(double factor);

/// For results that have no epilogue to put the activation in. Adds nothing if it cuts nothing.
Value clamp(Lowering& lowering, const Value& value, RealRange activation);

/// Of any quantised tensor, also one with a scale per channel, and of any float.
Value dequantize(Lowering& lowering, const Value& value);

}  // namespace npuforge::tflite
