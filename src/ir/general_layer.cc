#include "ir/general_layer.h"

#include <algorithm>

#include "base/error.h"
#include "ir/weighted_layer.h"

namespace npuforge::ir {
namespace {

using kernels::GeneralConvolution;

kernels::WindowAxis transposed_axis(int32_t input, const Reach& reach) {
  const auto [taps, stride, dilation, before, after] = reach;
  const int64_t output = (int64_t{input} - 1) * stride + before + after + taps;
  if (stride < 1 || dilation != 1 || std::min(before, after) <= -taps || output < 1 ||
      std::max({taps, stride, before, after}) > kMaxReach || output > kMaxElements) {
    base::reject(
        "a transposed window of {} with stride {} and padding {}+{} is out of range; the limit is "
        "{}",
        taps, stride, before, after, kMaxReach);
  }
  return {input, static_cast<int32_t>(output), taps, stride, 1, -before};
}

GeneralConvolution convolution_layer(const Node& node, const Convolution& convolution) {
  const auto& [form, stride, dilation, before, after, min, max] = convolution;
  const Shape& image = node.input().shape;
  const Shape& weights = node.input(1).shape;
  const size_t axes = stride.size();
  if (form > Convolution::Form::kTransposed || axes < 2 || axes > 3 || dilation.size() != axes ||
      before.size() != axes || after.size() != axes || image.size() != axes + 2) {
    base::reject("its attributes do not fit an input of shape {}", to_string(image));
  }
  const bool depthwise = form == Convolution::Form::kDepthwise;
  const bool transposed = form == Convolution::Form::kTransposed;
  if (weights.size() != image.size() || weights[depthwise ? axes : axes + 1] != image.back())
    reject_weights(node);

  GeneralConvolution layer{
      .batches = image[0],
      .input_channels = image.back(),
      .output_channels = depthwise ? image.back() * weights.back() : weights[0],
      .biases = static_cast<int32_t>(node.input(2).elements()),
      .min = min,
      .max = max};
  if (depthwise) layer.form = GeneralConvolution::Form::kDepthwise;
  if (transposed) layer.form = GeneralConvolution::Form::kTransposed;
  for (size_t i = 0; i < axes; ++i) {
    const Reach reach{weights[depthwise ? i : i + 1], stride[i], dilation[i], before[i], after[i]};
    layer.axes[i + 3 - axes] = (transposed ? transposed_axis : window_axis)(image[i + 1], reach);
  }
  if (layer.biases != 1 && layer.biases != layer.output_channels)
    base::reject("{} biases do not match {} output channels", layer.biases, layer.output_channels);
  return layer;
}

GeneralConvolution product_layer(const Node& node) {
  const Shape& left = node.input(0).shape;
  const Shape& right = node.input(1).shape;
  if (left.size() != 3 || right.size() != 3 || left[0] != right[0] || left[2] != right[1])
    base::reject("{} cannot be multiplied by {}", to_string(left), to_string(right));
  GeneralConvolution layer{.form = GeneralConvolution::Form::kMatrices,
                           .batches = left[0],
                           .input_channels = left[2],
                           .output_channels = right[2]};
  layer.axes[2] = {left[1], left[1]};
  return layer;
}

}  // namespace

std::optional<GeneralConvolution> general_layer_of(const Node& node) {
  const auto* convolution = node.as<Convolution>();
  if (!convolution && !node.as<MatrixProduct>()) return std::nullopt;
  GeneralConvolution layer =
      convolution ? convolution_layer(node, *convolution) : product_layer(node);
  layer.input_type = node.input(0).type;
  layer.weight_type = node.input(1).type;
  layer.output_type = node.output().type;
  return layer;
}

}  // namespace npuforge::ir
