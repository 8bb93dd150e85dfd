#include "compiler/fusion_bounds.h"

#include <algorithm>

#include "ir/constant_parameters.h"

namespace npuforge::compiler {

int64_t largest_difference(int32_t zero_point) {
  return std::max(INT8_MAX - zero_point, zero_point - INT8_MIN);
}

bool sums_stay_within(const ir::Node& convolution, int64_t magnitude) {
  const base::ByteView weights = convolution.input(1).constant.view();
  const std::vector<int64_t> biases = integers_in(convolution.input(2));
  const int64_t largest_input = largest_difference(integer_in(convolution.input(3)));
  const int32_t weight_zero_point = integer_in(convolution.input(4));
  const size_t channels = convolution.output().shape.back();
  const size_t terms = weights.size() / channels;
  const bool depthwise =
      convolution.as<ir::Convolution>()->form == ir::Convolution::Form::kDepthwise;
  const int64_t most_weight = static_cast<int64_t>(terms) * largest_difference(weight_zero_point);

  for (size_t channel = 0; channel < channels; ++channel) {
    const int64_t room = magnitude - std::abs(biases[biases.size() == 1 ? 0 : channel]);
    // The types nearly always settle it, which leaves the weights unread.
    if (most_weight * largest_input <= room) continue;
    int64_t weight = 0;
    for (size_t term = 0; term < terms; ++term) {
      const uint8_t byte = weights[depthwise ? term * channels + channel : channel * terms + term];
      weight += std::abs(numeric::value_of_byte(byte, ElementType::kInt8) - weight_zero_point);
    }
    if (weight * largest_input > room) return false;
  }
  return true;
}

}  // namespace npuforge::compiler
