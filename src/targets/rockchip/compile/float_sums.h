// From a float layer with constant weights to the start of a Chain.
#pragma once

#include "targets/rockchip/compile/float_chain.h"

namespace npuforge::rockchip::compile {

using Halves = std::vector<uint16_t>;

constexpr Precision kHalf = Precision::kFloat16;

/// A convolution of a batch, short of its stages.
struct FloatLayer {
  Cube input;
  int32_t images = 1;
  kernels::Window window;
  int32_t channels = 1;  ///< of the output
  bool depthwise = false;
  /// [kernel][tap][channel], once or for each image. If it is depthwise there is one kernel.
  Halves weights;
  bool weights_per_image = false;
  /// If set, `convolve` finds the input, of which only the sizes are given here.
  const ir::Node* node = nullptr;

  Cube form() const {
    return Cube::dense(kHalf, images * window.rows.output, window.columns.output, channels);
  }
};

/// How many input channels one task sums under this window: all, whole groups, or 0.
int32_t channels_per_sum(const kernels::Window& window, int32_t channels, bool depthwise);

/// Input channels that one task cannot sum are cut into parts, each of which adds its sums to those
/// before it. `layer` must outlive the Chain.
Chain start_chain(const FloatLayer& layer, std::span<const float> biases, Lowering& lowering);

}  // namespace npuforge::rockchip::compile
