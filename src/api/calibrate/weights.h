// The constants of a float layer, and their int8 form.
#pragma once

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

 private:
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
