// From the scales of quantised tensors to the integer arithmetic of an operator. Formats that store
// only scales share these, which give the multipliers of LiteRT's reference kernels.
#pragma once

#include <limits>

#include "ir/operations.h"

namespace npuforge::ir {

/// What an activation lets through, in real values.
struct RealRange {
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
};

/// An Error unless it has one positive scale and 8 or 16 bits.
void expect_quantized(const Tensor& tensor);

using RescaleOf = numeric::Rescale (*)(double factor);

/// The rescale of nearly every operator.
numeric::Rescale rounding_twice(double factor);

/// Ends in `activation`, in the stored values of the quantised `output`.
Epilogue epilogue_for(const Tensor& output, std::vector<numeric::Rescale> rescales,
                      RealRange activation = {});

/// One for each scale of the weights.
std::vector<numeric::Rescale> weighted_rescales(const Tensor& input, const Tensor& weights,
                                                const Tensor& output, RescaleOf rescale_of);

numeric::Rescale input_to_output(const Tensor& input, const Tensor& output);

/// From the sum of `count` values to their mean.
numeric::Rescale mean_rescale(const Tensor& input, const Tensor& output, uint64_t count);

/// A sum or a difference, of inputs that are brought to twice the larger of their scales.
Combine at_common_scale(const Tensor& first, const Tensor& second, const Tensor& output,
                        Combine::Rule rule, RealRange activation);

}  // namespace npuforge::ir
