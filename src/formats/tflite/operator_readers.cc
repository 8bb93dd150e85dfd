#include "formats/tflite/operator_readers.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "base/error.h"

namespace npuforge::tflite {
namespace {

const ir::Tensor& input(const OperatorSource& source, size_t index) {
  if (index >= source.op.inputs.size()) base::reject("its input {} is missing", index);
  return source.tensors[source.op.inputs[index]];
}

template <typename Kind>
const Kind& required_options(const OperatorSource& source) {
  const Kind* options = std::get_if<Kind>(&source.options);
  if (!options) base::reject("its options are missing");
  return *options;
}

RealRange range_of(Activation activation) {
  switch (activation) {
    case Activation::kNone:
      return {};
    case Activation::kRelu:
      return {.min = 0};
    case Activation::kReluMinus1To1:
      return {-1, 1};
    case Activation::kRelu6:
      return {0, 6};
  }
  base::reject("the fused activation {} is not supported", static_cast<int>(activation));
}

/// Removes the second input, a constant list of integers, and returns its values.
std::vector<int32_t> take_constant_list(OperatorSource& source) {
  const ir::Tensor& list = input(source, 1);
  if (!list.is_constant() ||
      (list.type != ElementType::kInt32 && list.type != ElementType::kInt64)) {
    base::reject("'{}' must be a constant list of integers", list.name);
  }
  std::vector<int32_t> values;
  for (size_t offset = 0; offset < list.bytes(); offset += size_of(list.type)) {
    const double value = numeric::load_as_double(list.constant.data() + offset, list.type);
    values.push_back(static_cast<int32_t>(std::clamp<double>(value, INT32_MIN, INT32_MAX)));
  }
  source.op.inputs.erase(source.op.inputs.begin() + 1);
  return values;
}

/// Reads what convolutions and pools share, and turns SAME into explicit padding.
template <typename Kind>
ir::Sliding read_sliding(OperatorSource& source, const Kind& options, std::array<int32_t, 2> taps) {
  source.activation = range_of(options.activation);
  ir::Sliding sliding{.stride = options.stride};
  if constexpr (requires { options.dilation; }) sliding.dilation = options.dilation;
  if (options.padding == Padding::kValid) return sliding;
  if (options.padding != Padding::kSame) base::reject("its padding mode is unknown");

  // What is out of range here is left for shape inference to name.
  const ir::Shape& image = input(source, 0).shape;
  for (size_t axis = 0; axis < 2 && image.size() == 4 && sliding.stride[axis] > 0; ++axis) {
    const int64_t size = image[axis + 1];
    const int64_t span = (int64_t{taps[axis]} - 1) * sliding.dilation[axis] + 1;
    const int64_t last_start =
        (base::ceil_div(size, sliding.stride[axis]) - 1) * sliding.stride[axis];
    const auto total =
        static_cast<int32_t>(std::clamp<int64_t>(last_start + span - size, 0, INT32_MAX));
    sliding.pad_before[axis] = total / 2;
    sliding.pad_after[axis] = total - total / 2;
  }
  return sliding;
}

std::array<int32_t, 2> kernel_taps(const OperatorSource& source) {
  const ir::Shape& weights = input(source, 1).shape;
  if (weights.size() != 4) base::reject("its weights have the shape {}", ir::to_string(weights));
  return {weights[1], weights[2]};
}

ir::Operation read_conv(OperatorSource& source) {
  const auto& options = required_options<ConvolutionOptions>(source);
  return ir::Conv2d{read_sliding(source, options, kernel_taps(source))};
}

ir::Operation read_depthwise(OperatorSource& source) {
  const auto& options = required_options<ConvolutionOptions>(source);
  return ir::DepthwiseConv2d{read_sliding(source, options, kernel_taps(source))};
}

ir::Operation read_average_pool(OperatorSource& source) {
  const auto& options = required_options<PoolOptions>(source);
  return ir::AveragePool2d{options.size, read_sliding(source, options, options.size)};
}

ir::Operation read_fully_connected(OperatorSource& source) {
  const auto* options = std::get_if<FullyConnectedOptions>(&source.options);
  if (!options) return ir::FullyConnected{};
  if (options->shuffled_weights) base::reject("shuffled weights are not supported");
  source.activation = range_of(options->activation);
  return ir::FullyConnected{options->keep_dims};
}

ir::Operation read_add(OperatorSource& source) {
  if (const auto* options = std::get_if<AddOptions>(&source.options)) {
    source.activation = range_of(options->activation);
  }
  return ir::Add{};
}

ir::Operation read_mean(OperatorSource& source) {
  std::vector<int32_t> axes;
  if (source.op.inputs.size() > 1) axes = take_constant_list(source);
  for (int32_t& axis : axes) {
    if (axis < 0) axis += static_cast<int32_t>(input(source, 0).shape.size());
  }
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  const auto* options = std::get_if<ReduceOptions>(&source.options);
  return ir::Mean{axes, options != nullptr && options->keep_dims};
}

ir::Operation read_pad(OperatorSource& source) {
  ir::Pad pad;
  const std::vector<int32_t> amounts = take_constant_list(source);
  for (size_t i = 0; i < amounts.size(); ++i) {
    (i % 2 == 0 ? pad.before : pad.after).push_back(amounts[i]);
  }
  return pad;
}

ir::Operation read_reshape(OperatorSource& source) {
  ir::Shape shape = source.tensors[source.op.outputs[0]].shape;
  const auto* options = std::get_if<ReshapeOptions>(&source.options);
  if (source.op.inputs.size() > 1 && input(source, 1).shape.size() == 1) {
    shape = take_constant_list(source);
  } else if (options) {
    shape = options->shape;
    if (shape == ir::Shape{0}) shape.clear();  // how old converters wrote a scalar
  }
  source.op.inputs.resize(1);
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = static_cast<int32_t>(input(source, 0).elements() / ir::element_count(shape));
  }
  return ir::Reshape{shape};
}

ir::Operation read_softmax(OperatorSource& source) {
  return ir::Softmax{required_options<SoftmaxOptions>(source).beta};
}

template <typename Kind>
ir::Operation read_nothing(OperatorSource& /*source*/) {
  return Kind{};
}

const std::map<std::string_view, OperatorReader>& readers() {
  static const std::map<std::string_view, OperatorReader> table{
      {"ADD", read_add},
      {"AVERAGE_POOL_2D", read_average_pool},
      {"CONV_2D", read_conv},
      {"DEPTHWISE_CONV_2D", read_depthwise},
      {"DEQUANTIZE", read_nothing<ir::Dequantize>},
      {"FULLY_CONNECTED", read_fully_connected},
      {"MEAN", read_mean},
      {"PAD", read_pad},
      {"QUANTIZE", read_nothing<ir::Quantize>},
      {"RESHAPE", read_reshape},
      {"SOFTMAX", read_softmax},
  };
  return table;
}

}  // namespace

OperatorReader find_reader(std::string_view type) {
  const auto found = readers().find(type);
  return found == readers().end() ? nullptr : found->second;
}

std::string supported_operators() {
  std::string list;
  for (const auto& [type, reader] : readers()) {
    list += fmt::format("{}{}", list.empty() ? "" : ", ", type);
  }
  return list;
}

}  // namespace npuforge::tflite
