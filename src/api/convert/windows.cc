#include <algorithm>
#include <cmath>

#include "api/convert/layer.h"
#include "api/convert/quantization.h"
#include "ir/weighted_layer.h"

namespace npuforge::convert {
namespace {

using enum ElementType;
using List = std::vector<int32_t>;

/// One value for each axis that the window moves along.
struct Window {
  List taps;
  List stride;
  List dilation;
  List pad_before;
};

List list_of(const std::array<int32_t, 2>& pair) { return {pair[0], pair[1]}; }

Window window_of(List taps, const ir::Sliding& sliding) {
  return {std::move(taps), list_of(sliding.stride), list_of(sliding.dilation),
          list_of(sliding.pad_before)};
}

ElementType accumulator_of(ElementType type) { return numeric::is_float(type) ? kFloat32 : kInt32; }

/// Sets the stride and the padding. TOSA wants the last window to end exactly where the padded
/// image does, so what no window reaches is cut off.
Value fit(Arithmetic& math, const Value& image, const Window& window, const ir::Shape& output,
          tosa::Attributes& attributes) {
  attributes.stride = window.stride;
  ir::Shape used = image.shape;
  for (size_t axis = 0; axis < window.taps.size(); ++axis) {
    const int64_t end = int64_t{output[axis + 1] - 1} * window.stride[axis] +
                        int64_t{window.taps[axis] - 1} * window.dilation[axis] + 1 -
                        window.pad_before[axis];
    used[axis + 1] = static_cast<int32_t>(std::min<int64_t>(used[axis + 1], end));
    attributes.pad.insert(attributes.pad.end(),
                          {window.pad_before[axis], static_cast<int32_t>(end - used[axis + 1])});
  }
  return math.slice(image, ir::Shape(used.size(), 0), used);
}

Value convolve_bytes(const Layer& layer, Op op, const Value& source, const ir::Shape& weight_shape,
                     const ir::Sliding& sliding, const ir::Shape& shape) {
  Arithmetic& math = layer.math;
  const ir::Node& node = layer.node;
  const size_t first_tap = op == Op::kDepthwiseConv2d ? 0 : 1;
  const Window window = window_of({weight_shape[first_tap], weight_shape[first_tap + 1]}, sliding);
  tosa::Attributes attributes{.dilation = window.dilation, .acc_type = kInt32};
  const Value image = fit(math, source, window, shape, attributes);
  const List biases = ir::biases_of(node, *ir::WeightedLayer::of(node));
  const Value sums = math.apply(
      op,
      {image, math.constant(kInt8, weight_shape, layer.elements(1)),
       math.constant(kInt32, {shape[3]}, base::SharedBytes::copy_of(base::bytes_of(biases))),
       math.scalar(kInt8, side_of(node.input()).zero_point),
       math.scalar(kInt8, side_of(node.input(1)).zero_point)},
      kInt32, shape, attributes);
  return requantize(math, sums, *ir::epilogue_of(node.op().operation), node.output());
}

Value convolve_channels(const Layer& layer, const ir::DepthwiseConv2d& conv) {
  const ir::Shape& weights = layer.node.input(1).shape;
  const int32_t channels = layer.node.input().shape[3];
  return convolve_bytes(layer, Op::kDepthwiseConv2d, layer.input(0),
                        {weights[1], weights[2], channels, weights[3] / channels}, conv.sliding,
                        layer.shape());
}

Value connect_fully(const Layer& layer) {
  const int32_t channels = layer.node.input(1).shape[0];
  const int32_t depth = layer.node.input(1).shape[1];
  const auto rows = static_cast<int32_t>(layer.node.input().elements() / depth);
  return convolve_bytes(layer, Op::kConv2d, layer.math.reshape(layer.input(0), {rows, 1, 1, depth}),
                        {channels, 1, 1, depth}, {}, {rows, 1, 1, channels});
}

Written convolve(const Layer& layer, const ir::Convolution& conv) {
  using enum ir::Convolution::Form;
  Arithmetic& math = layer.math;
  const ElementType type = layer.node.output().type;
  const bool is_float = numeric::is_float(type);
  const auto axes = std::ssize(conv.stride);
  if (type == kInt48 || (axes == 3 && conv.form != kDense)) return std::nullopt;
  Value image = layer.input(0);
  Value weights = layer.input(1);
  if (is_float && weights.type != image.type) weights = math.cast(weights, image.type);
  tosa::Attributes attributes{.stride = conv.stride, .acc_type = accumulator_of(type)};
  Op op = Op::kTransposeConv2d;
  if (conv.form == kTransposed) {
    if (conv.dilation != List{1, 1}) return std::nullopt;
    attributes.pad = {conv.pad_before[0], conv.pad_after[0], conv.pad_before[1], conv.pad_after[1]};
  } else {
    op = conv.form == kDepthwise ? Op::kDepthwiseConv2d : axes == 2 ? Op::kConv2d : Op::kConv3d;
    const auto taps = weights.shape.begin() + (conv.form == kDepthwise ? 0 : 1);
    attributes.dilation = conv.dilation;
    image = fit(math, image, {{taps, taps + axes}, conv.stride, conv.dilation, conv.pad_before},
                layer.shape(), attributes);
  }
  const auto zero_point = [&](size_t index) {
    return is_float ? math.scalar(image.type, 0) : math.reshape(layer.input(index), {1});
  };
  const Value biases =
      math.reshape(layer.input(2), {static_cast<int32_t>(layer.node.input(2).elements())});
  const Value sums = math.apply(op, {image, weights, biases, zero_point(3), zero_point(4)}, type,
                                layer.shape(), attributes);
  if (std::isinf(conv.min) && std::isinf(conv.max)) return sums;
  return math.clamp(sums, conv.min, conv.max, false);
}

/// `zero_points` are those of image and output for a mean, and none for the largest value.
Value pool(const Layer& layer, const Window& window, std::vector<Value> zero_points,
           bool ignore_nan = false) {
  const bool is_mean = !zero_points.empty();
  tosa::Attributes attributes{.nan_mode = nan_mode(ignore_nan), .kernel = window.taps};
  if (is_mean) attributes.acc_type = accumulator_of(layer.type());
  const Value image = fit(layer.math, layer.input(0), window, layer.shape(), attributes);
  zero_points.insert(zero_points.begin(), image);
  return layer.math.apply(is_mean ? Op::kAvgPool2d : Op::kMaxPool2d, zero_points, image.type,
                          layer.shape(), attributes);
}

Value average(const Layer& layer, const ir::AveragePool2d& mean) {
  // LiteRT averages the stored values, so it is from their zero that ties move away.
  const Value zero = layer.math.scalar(held_type(layer.type()), -offset_of(layer.type()));
  const Value means = pool(layer, window_of(list_of(mean.size), mean.sliding), {zero, zero});
  if (numeric::is_float(layer.type())) return means;
  return activate(layer.math, means, mean.epilogue, layer.type());
}

Written pool(const Layer& layer, const ir::Pool2d& pooling) {
  const Window window = window_of(list_of(pooling.size), pooling.sliding);
  if (window.dilation != List{1, 1}) return std::nullopt;
  if (!pooling.average) return pool(layer, window, {}, pooling.ignore_nan);
  if (layer.type() == kUint8) return std::nullopt;
  return pool(layer, window,
              {layer.math.reshape(layer.input(1), {1}), layer.math.reshape(layer.input(2), {1})});
}

}  // namespace

Written write_window(const Layer& layer) {
  const ir::Node& node = layer.node;
  if (const auto* conv = node.as<ir::Conv2d>()) {
    return convolve_bytes(layer, Op::kConv2d, layer.input(0), node.input(1).shape, conv->sliding,
                          layer.shape());
  }
  if (const auto* conv = node.as<ir::DepthwiseConv2d>()) return convolve_channels(layer, *conv);
  if (node.as<ir::FullyConnected>()) return connect_fully(layer);
  if (const auto* conv = node.as<ir::Convolution>()) return convolve(layer, *conv);
  if (const auto* mean = node.as<ir::AveragePool2d>()) return average(layer, *mean);
  if (const auto* pooling = node.as<ir::Pool2d>()) return pool(layer, *pooling);
  return std::nullopt;
}

}  // namespace npuforge::convert
