// How LiteRT derives the rescales of layers from their tensors' scales.
#pragma once

#include "formats/tflite/litert_arithmetic.h"

namespace npuforge::tflite {

using RescaleOf = numeric::Rescale (*)(double factor);

/// The rescale of a fully connected layer.
numeric::Rescale rounding_in_float64(double factor);

/// One for each scale of the weights.
std::vector<numeric::Rescale> weighted_rescales(const ir::Tensor& input, const ir::Tensor& weights,
                                                const ir::Tensor& output, RescaleOf rescale_of);

numeric::Rescale input_to_output(const ir::Tensor& input, const ir::Tensor& output);

/// From the sum of `count` values to their mean.
numeric::Rescale mean_rescale(const ir::Tensor& input, const ir::Tensor& output, uint64_t count);

/// A sum or a difference, of inputs that are brought to twice the larger of their scales.
ir::Combine at_common_scale(const ir::Tensor& first, const ir::Tensor& second,
                            const ir::Tensor& output, ir::Combine::Rule rule, RealRange activation);

}  // namespace npuforge::tflite
