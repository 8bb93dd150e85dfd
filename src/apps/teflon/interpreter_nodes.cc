#include "apps/teflon/interpreter_nodes.h"

#include <algorithm>
#include <map>
#include <set>

#include "apps/teflon/interpreter_tensors.h"
#include "base/error.h"
#include "formats/tflite/operator_names.h"

namespace npuforge::teflon {
namespace {

using tflite::Options;

tflite::Padding padding_of(abi::Padding padding) {
  if (padding == abi::Padding::kSame) return tflite::Padding::kSame;
  return padding == abi::Padding::kValid ? tflite::Padding::kValid : tflite::Padding::kUnknown;
}

std::vector<int32_t> first_of(std::span<const int32_t> values, int32_t count) {
  return {values.begin(), values.begin() + std::clamp<int64_t>(count, 0, std::ssize(values))};
}

/// Of all three kinds of convolution.
template <typename Parameters>
requires requires(Parameters stored) { stored.row_stride; }
Options options_of(const Parameters& stored) {
  tflite::ConvolutionOptions options{padding_of(stored.padding),
                                     {stored.row_stride, stored.column_stride},
                                     tflite::Activation{stored.activation}};
  if constexpr (requires { stored.row_dilation; })
    options.dilation = {stored.row_dilation, stored.column_dilation};
  if constexpr (requires { stored.bias_type; })
    options.narrow_sums = stored.bias_type == abi::kInt32Type;
  return options;
}

Options options_of(const abi::PoolParameters& stored) {
  return tflite::PoolOptions{padding_of(stored.padding),
                             {stored.row_stride, stored.column_stride},
                             tflite::Activation{stored.activation},
                             {stored.rows, stored.columns}};
}

Options options_of(const abi::FullyConnectedParameters& stored) {
  return tflite::FullyConnectedOptions{tflite::Activation{stored.activation},
                                       stored.weights_format != 0, stored.keep_dims};
}

Options options_of(const abi::AddParameters& stored) {
  return tflite::ArithmeticOptions{tflite::Activation{stored.activation}, stored.shifts_int16};
}

Options options_of(const abi::ActivationParameters& stored) {
  return tflite::ArithmeticOptions{tflite::Activation{stored.activation}};
}

Options options_of(const abi::ConcatenationParameters& stored) {
  return tflite::AxisOptions{stored.axis, tflite::Activation{stored.activation}};
}

Options options_of(const abi::PackParameters& stored) { return tflite::AxisOptions{stored.axis}; }

Options options_of(const abi::GatherParameters& stored) {
  return tflite::AxisOptions{.axis = stored.axis, .batch_axes = stored.batch_axes};
}

Options options_of(const abi::BlockParameters& stored) { return tflite::BlockOptions{stored.side}; }

Options options_of(const abi::GeluParameters& stored) {
  return tflite::GeluOptions{stored.approximate};
}

Options options_of(const abi::LeakyReluParameters& stored) {
  return tflite::LeakyReluOptions{stored.alpha};
}

Options options_of(const abi::MatMulParameters& stored) {
  return tflite::MatMulOptions{{stored.transposes_left, stored.transposes_right}};
}

Options options_of(const abi::MirrorPadParameters& stored) {
  return tflite::MirrorPadOptions{stored.mode == abi::MirrorPadParameters::Mode::kRepeatsEdge};
}

Options options_of(const abi::ResizeParameters& stored) {
  return tflite::ResizeOptions{stored.align_corners, stored.half_pixel_centers};
}

Options options_of(const abi::SqueezeParameters& stored) {
  return tflite::SqueezeOptions{first_of(stored.axes, stored.count)};
}

Options options_of(const abi::StridedSliceParameters& stored) {
  return tflite::StridedSliceOptions{stored.begin_mask,    stored.end_mask,
                                     stored.ellipsis_mask, stored.new_axis_mask,
                                     stored.shrink_mask,   stored.ends_are_lengths};
}

Options options_of(const abi::ReduceParameters& stored) {
  return tflite::ReduceOptions{stored.keep_dims};
}

Options options_of(const abi::ReshapeParameters& stored) {
  return tflite::ReshapeOptions{first_of(stored.shape, stored.rank)};
}

Options options_of(const abi::SoftmaxParameters& stored) {
  return tflite::SoftmaxOptions{stored.beta};
}

template <typename Parameters>
Options copy_options(const void* parameters) {
  return parameters ? options_of(*static_cast<const Parameters*>(parameters)) : Options{};
}

Options options_of(std::string_view type, const abi::Node& node) {
  static const std::map<std::string_view, Options (*)(const void*)> copiers{
      {"ADD", copy_options<abi::AddParameters>},
      {"AVERAGE_POOL_2D", copy_options<abi::PoolParameters>},
      {"BATCH_MATMUL", copy_options<abi::MatMulParameters>},
      {"CONCATENATION", copy_options<abi::ConcatenationParameters>},
      {"CONV_2D", copy_options<abi::ConvolutionParameters>},
      {"DEPTHWISE_CONV_2D", copy_options<abi::DepthwiseParameters>},
      {"DEPTH_TO_SPACE", copy_options<abi::BlockParameters>},
      {"DIV", copy_options<abi::ActivationParameters>},
      {"FULLY_CONNECTED", copy_options<abi::FullyConnectedParameters>},
      {"GATHER", copy_options<abi::GatherParameters>},
      {"GELU", copy_options<abi::GeluParameters>},
      {"L2_NORMALIZATION", copy_options<abi::ActivationParameters>},
      {"LEAKY_RELU", copy_options<abi::LeakyReluParameters>},
      {"MAX_POOL_2D", copy_options<abi::PoolParameters>},
      {"MEAN", copy_options<abi::ReduceParameters>},
      {"MIRROR_PAD", copy_options<abi::MirrorPadParameters>},
      {"MUL", copy_options<abi::ActivationParameters>},
      {"PACK", copy_options<abi::PackParameters>},
      {"REDUCE_MAX", copy_options<abi::ReduceParameters>},
      {"REDUCE_MIN", copy_options<abi::ReduceParameters>},
      {"RESHAPE", copy_options<abi::ReshapeParameters>},
      {"RESIZE_BILINEAR", copy_options<abi::ResizeParameters>},
      {"RESIZE_NEAREST_NEIGHBOR", copy_options<abi::ResizeParameters>},
      {"SOFTMAX", copy_options<abi::SoftmaxParameters>},
      {"SPACE_TO_DEPTH", copy_options<abi::BlockParameters>},
      {"SQUEEZE", copy_options<abi::SqueezeParameters>},
      {"STRIDED_SLICE", copy_options<abi::StridedSliceParameters>},
      {"SUB", copy_options<abi::AddParameters>},
      {"SUM", copy_options<abi::ReduceParameters>},
      {"TRANSPOSE_CONV", copy_options<abi::TransposedParameters>},
      {"UNPACK", copy_options<abi::PackParameters>},
  };
  if (const auto found = copiers.find(type); found != copiers.end())
    return found->second(node.parameters);
  if (!type.starts_with("custom ") || !node.custom_options) return {};
  return tflite::CustomOptions{
      {node.custom_options, node.custom_options + node.custom_options_size}};
}

Node copy_node(abi::Context& context, int32_t index) {
  const abi::Node* node = nullptr;
  const abi::Registration* kernel = nullptr;
  if (context.get_node(&context, index, &node, &kernel) != abi::Status::kOk) {
    base::fail("the interpreter does not show its node {}", index);
  }
  tflite::StoredOperator op{
      tflite::operator_type(kernel->operator_code, kernel->custom_name ? kernel->custom_name : ""),
      copy_of(node->inputs), copy_of(node->outputs)};
  op.options = options_of(op.type, *node);
  return {index, std::move(op)};
}

}  // namespace

std::vector<Node> copy_nodes(abi::Context& context, const abi::Integers* indices) {
  std::vector<Node> nodes;
  for (const int32_t index : abi::values_of(indices)) nodes.push_back(copy_node(context, index));
  return nodes;
}

std::vector<Node> copy_foldable_sources(abi::Context& context, std::span<const Node> nodes) {
  const InterpreterTensors tensors(context);
  std::set<int32_t> own;
  std::set<int32_t> wanted;
  for (const Node& node : nodes) {
    own.insert(node.index);
    wanted.insert(node.op.inputs.begin(), node.op.inputs.end());
  }

  // A model lists each node after those that make its inputs.
  std::vector<Node> foldable;
  std::set<int32_t> folded{-1};
  const auto is_known = [&](int32_t tensor) {
    return folded.contains(tensor) || tensors.is_constant(tensor);
  };
  for (int32_t index = 0; !own.empty() && index < *own.rbegin(); ++index) {
    Node node = copy_node(context, index);
    if (node.op.type != "SHAPE" && !std::ranges::all_of(node.op.inputs, is_known)) continue;
    folded.insert(node.op.outputs.begin(), node.op.outputs.end());
    if (!own.contains(index)) foldable.push_back(std::move(node));
  }

  std::vector<Node> sources;
  const auto is_wanted = [&](int32_t tensor) { return wanted.contains(tensor); };
  std::ranges::reverse(foldable);
  for (Node& node : foldable) {
    if (std::ranges::none_of(node.op.outputs, is_wanted)) continue;
    wanted.insert(node.op.inputs.begin(), node.op.inputs.end());
    sources.push_back(std::move(node));
  }
  std::ranges::reverse(sources);
  return sources;
}

}  // namespace npuforge::teflon
