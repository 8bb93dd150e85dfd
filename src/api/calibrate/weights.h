// The constants of a float layer, and their int8 form.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ir/graph.h"

namespace npuforge::calibration {

struct QuantizedWeights {
  ir::Tensor weights;  ///< int8, symmetric
  ir::Tensor biases;   ///< int32
};

/// What the rounding of a layer's weights has to know of its surroundings.
struct LayerContext {
  float input_scale;
  float output_scale;
  std::span<const float> input_means;  ///< of each channel
  bool per_channel;
};

/// A copy of the weights and biases of an operator whose role is Role::kLayer.
class Weights {
 public:
  explicit Weights(const ir::Node& layer);

  /// The biases make up for what the rounding adds to each output on average.
  QuantizedWeights quantize(const LayerContext& context) const;

  /// The largest magnitude among the weights of each channel.
  std::vector<float> output_ranges() const;
  std::vector<float> input_ranges() const;
  /// With a gain for each channel.
  void multiply_outputs(std::span<const float> gains);
  void divide_inputs(std::span<const float> gains);
  /// The weights and the biases, in float32.
  std::array<ir::Tensor, 2> constants() const;

 private:
  /// Calls `visit(index of the weight, output channel, input channel)`.
  void for_each(const auto& visit) const;
  size_t index(size_t output, size_t tap, size_t input) const {
    return depthwise_ ? tap * outputs_ + output : (output * taps_ + tap) * depth_ + input;
  }
  /// `input` is below `depth_`.
  size_t input_channel(size_t output, size_t input) const {
    return depthwise_ ? output / multiplier_ : input;
  }
  std::vector<float> scales(const LayerContext& context) const;

  std::string name_;
  ir::Shape shape_;
  bool depthwise_;
  size_t multiplier_;
  size_t outputs_;
  size_t depth_;  ///< the input channels that one output reads
  size_t taps_;
  std::vector<float> values_;
  std::vector<float> biases_;  ///< one for each output
};

}  // namespace npuforge::calibration
