#include "apps/teflon/interpreter_nodes.h"

#include <algorithm>
#include <map>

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

template <typename Parameters>
requires requires(Parameters stored) { stored.row_dilation; }
Options options_of(const Parameters& stored) {
  return tflite::ConvolutionOptions{padding_of(stored.padding),
                                    {stored.row_stride, stored.column_stride},
                                    tflite::Activation{stored.activation},
                                    {stored.row_dilation, stored.column_dilation}};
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
  return tflite::ArithmeticOptions{tflite::Activation{stored.activation}};
}

Options options_of(const abi::ReduceParameters& stored) {
  return tflite::ReduceOptions{stored.keep_dims};
}

Options options_of(const abi::ReshapeParameters& stored) {
  const int64_t rank = std::clamp<int64_t>(stored.rank, 0, std::ssize(stored.shape));
  return tflite::ReshapeOptions{ir::Shape(stored.shape, stored.shape + rank)};
}

Options options_of(const abi::SoftmaxParameters& stored) {
  return tflite::SoftmaxOptions{stored.beta};
}

template <typename Parameters>
Options copy_options(const void* parameters) {
  return parameters ? options_of(*static_cast<const Parameters*>(parameters)) : Options{};
}

Options no_options(const void* /*parameters*/) { return {}; }

using Copier = Options (*)(const void* parameters);

/// Operators without parameters are listed too: one that only the file importer has learnt must be
/// left to TFLite, and not run with default options.
Copier find_copier(std::string_view type) {
  static const std::map<std::string_view, Copier> table{
      {"ADD", copy_options<abi::AddParameters>},
      {"AVERAGE_POOL_2D", copy_options<abi::PoolParameters>},
      {"CONV_2D", copy_options<abi::ConvolutionParameters>},
      {"DEPTHWISE_CONV_2D", copy_options<abi::DepthwiseParameters>},
      {"DEQUANTIZE", no_options},
      {"FULLY_CONNECTED", copy_options<abi::FullyConnectedParameters>},
      {"MEAN", copy_options<abi::ReduceParameters>},
      {"PAD", no_options},
      {"QUANTIZE", no_options},
      {"RESHAPE", copy_options<abi::ReshapeParameters>},
      {"SOFTMAX", copy_options<abi::SoftmaxParameters>},
  };
  const auto found = table.find(type);
  return found == table.end() ? nullptr : found->second;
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
  const Copier copier = find_copier(op.type);
  if (copier) op.options = copier(node->parameters);
  return {index, std::move(op), copier != nullptr};
}

}  // namespace

std::vector<Node> copy_nodes(abi::Context& context, const abi::Integers* indices) {
  std::vector<Node> nodes;
  for (const int32_t index : abi::values_of(indices)) nodes.push_back(copy_node(context, index));
  return nodes;
}

}  // namespace npuforge::teflon
