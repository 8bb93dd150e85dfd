#include "api/calibrate/weights.h"

#include <algorithm>
#include <cmath>

namespace npuforge::calibration {
namespace {

constexpr float kLargestWeight = 127;
/// Leaves the other half of an int32 to the sum of products.
constexpr double kLargestBias = 0x1p30;

template <typename T>
ir::Tensor constant(std::string name, ElementType type, ir::Shape shape,
                    const std::vector<T>& values, ir::Quantization quantization = {}) {
  return {std::move(name), type, std::move(shape), std::move(quantization),
          base::SharedBytes::copy_of(base::bytes_of(values))};
}

/// Rounds the taps of one window so that their errors sum to at most half a step. Neighbouring
/// pixels are alike, so that sum is most of what the output sees. The taps nearest to a tie give
/// way.
void round_together(std::span<const float> exact, std::span<float> rounded) {
  float excess = 0;
  for (size_t tap = 0; tap < exact.size(); ++tap) {
    rounded[tap] = std::rint(exact[tap]);
    excess += rounded[tap] - exact[tap];
  }
  while (std::abs(excess) > 0.5F) {
    const float sign = std::copysign(1.0F, excess);
    const auto error = [&](size_t tap) { return sign * (rounded[tap] - exact[tap]); };
    size_t worst = 0;
    for (size_t tap = 1; tap < exact.size(); ++tap) worst = error(tap) > error(worst) ? tap : worst;
    if (std::abs(rounded[worst] - sign) > kLargestWeight) return;
    rounded[worst] -= sign;
    excess -= sign;
  }
}

}  // namespace

Weights::Weights(const ir::Node& layer)
    : name_(layer.op().name),
      shape_(layer.input(1).shape),
      depthwise_(layer.as<ir::Convolution>()->form == ir::Convolution::Form::kDepthwise),
      multiplier_(depthwise_ ? shape_.back() : 1),
      outputs_(layer.output().shape.back()),
      depth_(depthwise_ ? 1 : shape_.back()),
      taps_(layer.input(1).elements() / outputs_ / depth_),
      values_(base::values_of<float>(layer.input(1).constant.view())),
      biases_(base::values_of<float>(layer.input(2).constant.view())) {
  biases_.resize(outputs_, float{biases_[0]});
}

void Weights::for_each(const auto& visit) const {
  for (size_t output = 0; output < outputs_; ++output) {
    for (size_t tap = 0; tap < taps_; ++tap) {
      for (size_t input = 0; input < depth_; ++input)
        visit(index(output, tap, input), output, input_channel(output, input));
    }
  }
}

std::vector<float> Weights::output_ranges() const {
  std::vector<float> ranges(outputs_);
  for_each([&](size_t at, size_t output, size_t /*input*/) {
    ranges[output] = std::max(ranges[output], std::abs(values_[at]));
  });
  return ranges;
}

std::vector<float> Weights::input_ranges() const {
  std::vector<float> ranges(depthwise_ ? outputs_ / multiplier_ : depth_);
  for_each([&](size_t at, size_t /*output*/, size_t input) {
    ranges[input] = std::max(ranges[input], std::abs(values_[at]));
  });
  return ranges;
}

void Weights::multiply_outputs(std::span<const float> gains) {
  for_each([&](size_t at, size_t output, size_t /*input*/) { values_[at] *= gains[output]; });
  for (size_t output = 0; output < outputs_; ++output) biases_[output] *= gains[output];
}

void Weights::divide_inputs(std::span<const float> gains) {
  for_each([&](size_t at, size_t /*output*/, size_t input) { values_[at] /= gains[input]; });
}

std::array<ir::Tensor, 2> Weights::constants() const {
  return {constant(name_ + "/weights", ElementType::kFloat32, shape_, values_),
          constant(name_ + "/biases", ElementType::kFloat32, {static_cast<int32_t>(outputs_)},
                   biases_)};
}

std::vector<float> Weights::scales(const LayerContext& context) const {
  // With steps this fine, all rounding errors together are at worst an eighth of an output step.
  // Finer ones would only stretch the range of the rescales.
  const double finest =
      context.output_scale / (1024.0 * context.input_scale * static_cast<double>(taps_ * depth_));
  std::vector<float> scales = output_ranges();
  for (size_t output = 0; output < outputs_; ++output) {
    const float largest = scales[output];
    const double for_bias = std::abs(biases_[output]) / (context.input_scale * kLargestBias);
    scales[output] =
        static_cast<float>(std::max({double{largest} / kLargestWeight, finest, for_bias}));
  }
  // Scales lie along one axis, and a depthwise layer's outputs may be spread over two.
  const bool has_two_axes = multiplier_ > 1 && multiplier_ < outputs_;
  if (!context.per_channel || has_two_axes) return {std::ranges::max(scales)};
  return scales;
}

QuantizedWeights Weights::quantize(const LayerContext& context) const {
  const std::vector<float> weight_scales = scales(context);
  std::vector<int8_t> weights(values_.size());
  std::vector<int32_t> biases(outputs_);
  std::vector<float> exact(taps_);
  std::vector<float> rounded(taps_);
  for (size_t output = 0; output < outputs_; ++output) {
    const float scale = weight_scales[output % weight_scales.size()];
    double drift = 0;  // of the output, in steps of the weights
    for (size_t input = 0; input < depth_; ++input) {
      for (size_t tap = 0; tap < taps_; ++tap)
        exact[tap] = values_[index(output, tap, input)] / scale;
      round_together(exact, rounded);
      for (size_t tap = 0; tap < taps_; ++tap) {
        weights[index(output, tap, input)] = static_cast<int8_t>(rounded[tap]);
        drift += (rounded[tap] - exact[tap]) * context.input_means[input_channel(output, input)];
      }
    }
    const double bias = (biases_[output] / double{scale} - drift) / context.input_scale;
    biases[output] =
        static_cast<int32_t>(std::lrint(std::clamp(bias, -kLargestBias, kLargestBias)));
  }

  const std::vector<int32_t> zeros(weight_scales.size());
  std::vector<float> bias_scales = weight_scales;
  for (float& scale : bias_scales) scale *= context.input_scale;
  const int32_t axis = !depthwise_ ? 0 : multiplier_ == 1 ? 2 : 3;
  return {constant(name_ + "/weights", ElementType::kInt8, shape_, weights,
                   {weight_scales, zeros, axis}),
          constant(name_ + "/biases", ElementType::kInt32, {static_cast<int32_t>(outputs_)}, biases,
                   {bias_scales, zeros, 0})};
}

}  // namespace npuforge::calibration
