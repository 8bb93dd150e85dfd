#include "ir/weighted_layer.h"

#include "base/error.h"
#include "ir/general_layer.h"

namespace npuforge::ir {
namespace {

WeightedLayer convolution_layer(const Node& node, const Sliding& sliding, bool depthwise) {
  const Shape& image = node.input().shape;
  const Shape& weights = node.input(1).shape;
  if (weights.size() != 4) reject_weights(node);
  const kernels::Window window = window_over(image, {weights[1], weights[2]}, sliding);
  if (!depthwise && weights[3] < image[3] && image[3] % weights[3] == 0) {
    base::reject("grouped convolution is not supported");
  }
  const bool matches =
      depthwise ? weights[0] == 1 && weights[3] % image[3] == 0 : weights[3] == image[3];
  if (!matches) reject_weights(node);
  return {image[0], window, image[3], weights[depthwise ? 3 : 0], depthwise};
}

WeightedLayer matrix_layer(const Node& node) {
  const Shape& weights = node.input(1).shape;
  if (weights.size() != 2 || node.input().elements() % weights[1] != 0) reject_weights(node);
  const auto rows = static_cast<int32_t>(node.input().elements() / weights[1]);
  return {1, {.rows = {rows, rows}}, weights[1], weights[0], false};
}

}  // namespace

kernels::WindowAxis window_axis(int32_t input, const Reach& reach) {
  const auto [taps, stride, dilation, before, after] = reach;
  const int64_t span = (int64_t{taps} - 1) * dilation + 1;
  if (std::min({taps, stride, dilation}) < 1 || std::min(before, after) < 0 ||
      std::max<int64_t>({span, stride, dilation, before, after}) > kMaxReach) {
    base::reject(
        "a window of {} with stride {}, dilation {} and padding {}+{} is out of range; the limit "
        "is {}",
        taps, stride, dilation, before, after, kMaxReach);
  }
  const int64_t padded = int64_t{input} + before + after;
  if (padded < span) base::reject("a window of {} does not fit in an input of {}", span, padded);
  return {input, static_cast<int32_t>((padded - span) / stride + 1), taps, stride, dilation,
          before};
}

void reject_weights(const Node& node) {
  base::reject("weights of shape {} do not match an input of shape {}",
               to_string(node.input(1).shape), to_string(node.input().shape));
}

kernels::Window window_over(const Shape& image, std::array<int32_t, 2> taps,
                            const Sliding& sliding) {
  if (image.size() != 4) base::reject("the input's shape {} is not an image's", to_string(image));
  const auto along = [&](size_t i) {
    return window_axis(image[i + 1], {taps[i], sliding.stride[i], sliding.dilation[i],
                                      sliding.pad_before[i], sliding.pad_after[i]});
  };
  return {along(0), along(1)};
}

std::optional<WeightedLayer> WeightedLayer::of(const Node& node) {
  if (const auto* conv = node.as<Conv2d>()) return convolution_layer(node, conv->sliding, false);
  if (const auto* conv = node.as<DepthwiseConv2d>()) {
    return convolution_layer(node, conv->sliding, true);
  }
  if (node.as<FullyConnected>()) return matrix_layer(node);
  return std::nullopt;
}

std::vector<int32_t> biases_of(const Node& node, const WeightedLayer& layer) {
  if (node.op().inputs.size() < 3) return std::vector<int32_t>(layer.output_channels);
  return base::values_of<int32_t>(node.input(2).constant.view());
}

uint64_t multiply_adds(const Node& node) {
  if (const auto general = general_layer_of(node)) {
    using enum kernels::GeneralConvolution::Form;
    if (general->form == kMatrices) return node.output().elements() * general->input_channels;
    const int64_t pixels = general->form == kTransposed
                               ? node.input().elements() / general->input_channels
                               : node.output().elements() / general->output_channels;
    return pixels * node.input(1).elements();
  }
  if (node.as<Attention>())
    return (node.input().elements() + node.output().elements()) * node.input(1).shape[1];
  const std::optional<WeightedLayer> layer = WeightedLayer::of(node);
  if (!layer) return 0;
  return node.output().elements() * (node.input(1).elements() / layer->output_channels);
}

}  // namespace npuforge::ir
