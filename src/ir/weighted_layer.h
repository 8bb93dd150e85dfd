#pragma once

#include <optional>
#include <vector>

#include "ir/graph.h"
#include "kernels/window.h"

namespace npuforge::ir {

/// Bounds a window's span, its stride and its padding, so that positions fit in 32 bits.
constexpr int32_t kMaxReach = 1 << 20;

/// A window along one axis.
struct Reach {
  int32_t taps;
  int32_t stride;
  int32_t dilation;
  int32_t pad_before;
  int32_t pad_after;
};

kernels::WindowAxis window_axis(int32_t input, const Reach& reach);

/// Says that the shapes of the first two inputs disagree.
[[noreturn]] void reject_weights(const Node& node);

/// The window of `taps` (rows, columns) over a four-dimensional `image`. An Error if the attributes
/// are out of range or no window fits.
kernels::Window window_over(const Shape& image, std::array<int32_t, 2> taps,
                            const Sliding& sliding);

/// A convolution, a depthwise convolution or a fully connected layer, seen as the one thing that
/// they are. The rows of a fully connected layer become an image of one column.
struct WeightedLayer {
  int32_t batches = 1;
  kernels::Window window;
  int32_t input_channels = 1;
  int32_t output_channels = 1;
  bool depthwise = false;

  /// Empty for other operators. An Error if the shapes of input and weights disagree.
  static std::optional<WeightedLayer> of(const Node& node);
};

/// A weighted layer's biases; zeros if it has none.
std::vector<int32_t> biases_of(const Node& node, const WeightedLayer& layer);

/// Counts convolutions and matrix products alone, as model zoos do.
uint64_t multiply_adds(const Node& node);

}  // namespace npuforge::ir
