#include "api/convert/exporter.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "api/convert/quantization.h"
#include "api/convert/softmax.h"
#include "base/error.h"
#include "ir/weighted_layer.h"

namespace npuforge::convert {
namespace {

using enum ElementType;

constexpr size_t kMaxRank = 6;
/// Between the bits of a uint8 and the int8 that is 128 lower.
constexpr Side kUnsignedBits{kInt8, 128, true};
constexpr Side kSignedByte{kInt8, 0};

ElementType tosa_type(const ir::Tensor& tensor) {
  return tensor.type == kUint8 ? kInt8 : tensor.type;
}

base::SharedBytes signed_elements(const ir::Tensor& tensor) {
  if (tensor.type != kUint8) return tensor.constant;
  std::vector<uint8_t> bytes = base::values_of<uint8_t>(tensor.constant.view());
  for (uint8_t& byte : bytes) byte ^= 0x80;
  return base::SharedBytes(std::move(bytes));
}

std::vector<int32_t> list_of(const std::array<int32_t, 2>& pair) { return {pair[0], pair[1]}; }

bool is_writable(const ir::Node& node) {
  if (node.as<ir::Pad>()) return node.op().inputs.size() == 1;
  if (node.as<ir::Softmax>()) return node.input().type != kInt16;
  return node.is_one_of<ir::Conv2d, ir::DepthwiseConv2d, ir::FullyConnected, ir::Add,
                        ir::AveragePool2d, ir::Mean, ir::Reshape, ir::Quantize, ir::Dequantize>();
}

void reject_unwritable_operators(const ir::Graph& graph) {
  std::set<std::string> types;
  for (const ir::Operator& op : graph.operators) {
    if (!is_writable({graph.tensors, op})) types.insert(op.source_type);
  }
  std::string list;
  for (const std::string& type : types) list += (list.empty() ? "" : ", ") + type;
  if (!list.empty())
    base::reject(
        "unsupported operators: {}; in this model's types they can be run, but not written as TOSA",
        list);
}

class Exporter {
 public:
  explicit Exporter(const ir::Graph& graph)
      : graph_(graph), math_(block_, names_), held_(graph.tensors.size()) {}

  tosa::Module run() && {
    reject_unwritable_operators(graph_);
    for (const ir::Tensor& tensor : graph_.tensors) {
      if (tensor.shape.size() <= kMaxRank) continue;
      base::reject("'{}' has {} dimensions, but TOSA allows {}", tensor.name, tensor.shape.size(),
                   kMaxRank);
    }
    for (const ir::TensorId id : graph_.inputs) declare_input(id);
    for (const ir::TensorId id : graph_.outputs)
      block_.outputs.push_back(names_.fresh(graph_.tensors[id].name));
    for (size_t index = 0; index < graph_.operators.size(); ++index) {
      const ir::Operator& op = graph_.operators[index];
      base::within(ir::describe_operator(index, op.source_type, op.name),
                   [&] { lower(ir::Node(graph_.tensors, op)); });
    }
    for (size_t index = 0; index < graph_.outputs.size(); ++index) make_output(index);
    tosa::Module module{.version = "1.0.0", .regions = {{"main"}}};
    module.regions[0].blocks.push_back(std::move(block_));
    return module;
  }

 private:
  /// The forms in which a tensor has been made so far.
  struct Held {
    std::optional<Value> value;          ///< a uint8 as the int8 that is 128 lower
    std::optional<Value> unsigned_bits;  ///< a uint8 as callers have it
  };

  void declare_input(ir::TensorId id) {
    const ir::Tensor& tensor = graph_.tensors[id];
    const Value& value = block_.values.emplace_back(
        Value{.name = names_.fresh(tensor.name), .type = tosa_type(tensor), .shape = tensor.shape});
    block_.inputs.push_back(value.name);
    (tensor.type == kUint8 ? held_[id].unsigned_bits : held_[id].value) = value;
  }

  void make_output(size_t index) {
    const ir::TensorId id = graph_.outputs[index];
    const std::string& name = block_.outputs[index];
    const bool is_unsigned = graph_.tensors[id].type == kUint8;
    const std::optional<Value>& ready = is_unsigned ? held_[id].unsigned_bits : held_[id].value;
    if (ready && ready->name == name) return;
    const Value source = value_of(id);
    named(is_unsigned ? math_.rescale(source, kSignedByte, kUnitRescale, kUnsignedBits)
                      : math_.unary(Op::kIdentity, source),
          name);
  }

  /// Renames the result of the last operator.
  Value named(Value result, const std::string& name) {
    block_.operators.back().outputs[0] = block_.values.back().name = result.name = name;
    return result;
  }

  const Value& value_of(ir::TensorId id) {
    const ir::Tensor& tensor = graph_.tensors[id];
    Held& held = held_[id];
    if (!held.value) {
      held.value =
          held.unsigned_bits
              ? math_.rescale(*held.unsigned_bits, kUnsignedBits, kUnitRescale, kSignedByte)
              : math_.constant(tosa_type(tensor), tensor.shape, signed_elements(tensor));
    }
    return *held.value;
  }
  const Value& input(const ir::Node& node, size_t index = 0) {
    return value_of(node.op().inputs[index]);
  }

  void lower(const ir::Node& node) {
    const ir::TensorId id = node.op().outputs[0];
    const auto output = std::ranges::find(graph_.outputs, id);
    const bool is_output = output != graph_.outputs.end();
    const bool as_bits = is_output && can_give_unsigned_bits(node);
    Value result = as_bits ? requantize_bytes(node, {kInt8, node.output().zero_point(), true})
                           : std::visit([&](const auto& kind) { return lower(node, kind); },
                                        node.op().operation);
    result = math_.reshape(result, node.output().shape);
    // A layer that changes nothing still has a result of its own.
    const std::optional<Value>& source = held_[node.op().inputs[0]].value;
    if (source && source->name == result.name) result = math_.unary(Op::kIdentity, result);
    const bool is_final = is_output && (as_bits || node.output().type != kUint8);
    (as_bits ? held_[id].unsigned_bits : held_[id].value) =
        named(result, is_final ? block_.outputs[output - graph_.outputs.begin()]
                               : names_.fresh(node.output().name));
  }

  Value lower(const ir::Node& node, const ir::Conv2d& conv) {
    return convolve(node, Op::kConv2d, input(node), node.input(1).shape, conv.sliding,
                    node.output().shape, conv.epilogue);
  }

  Value lower(const ir::Node& node, const ir::DepthwiseConv2d& conv) {
    const ir::Shape& weights = node.input(1).shape;
    const int32_t channels = node.input().shape[3];
    return convolve(node, Op::kDepthwiseConv2d, input(node),
                    {weights[1], weights[2], channels, weights[3] / channels}, conv.sliding,
                    node.output().shape, conv.epilogue);
  }

  Value lower(const ir::Node& node, const ir::FullyConnected& connected) {
    const int32_t channels = node.input(1).shape[0];
    const int32_t depth = node.input(1).shape[1];
    const auto rows = static_cast<int32_t>(node.input().elements() / depth);
    return convolve(node, Op::kConv2d, math_.reshape(input(node), {rows, 1, 1, depth}),
                    {channels, 1, 1, depth}, {}, {rows, 1, 1, channels}, connected.epilogue);
  }

  Value lower(const ir::Node& node, const ir::Add& add) {
    const std::array inputs{input(node, 0), input(node, 1)};
    if (!numeric::is_8_bit(node.input().type)) return math_.binary(Op::kAdd, inputs[0], inputs[1]);
    return requantize(math_, add_at_common_scale(math_, node, add, inputs), add.epilogue,
                      node.output());
  }

  Value lower(const ir::Node& node, const ir::AveragePool2d& pool) {
    const bool is_float = node.input().type == kFloat32;
    tosa::Attributes attributes{.kernel = list_of(pool.size),
                                .acc_type = is_float ? kFloat32 : kInt32};
    const Value image =
        fit_window(input(node), pool.size, pool.sliding, node.output().shape, attributes);
    // LiteRT averages the stored values, so it is from their zero that ties move away.
    const Value zero = math_.scalar(image.type, -offset_of(node.input().type));
    const Value means = math_.apply(Op::kAvgPool2d, {image, zero, zero}, image.type,
                                    node.output().shape, attributes);
    return is_float ? means : activate(math_, means, pool.epilogue, node.output().type);
  }

  Value lower(const ir::Node& node, const ir::Mean& mean) {
    const bool is_float = node.input().type == kFloat32;
    Value sums = is_float ? input(node)
                          : math_.rescale(input(node), side_of(node.input()), kUnitRescale, {});
    for (const int32_t axis : mean.axes) sums = math_.reduce(Op::kReduceSum, sums, axis);
    if (!is_float) return requantize(math_, sums, mean.epilogue, node.output());
    const double share = static_cast<double>(node.output().elements()) / node.input().elements();
    return math_.multiply(sums, math_.like(sums, share));
  }

  Value lower(const ir::Node& node, const ir::Pad& pad) {
    if (pad.before.empty()) return input(node);
    std::vector<int32_t> amounts;
    for (size_t axis = 0; axis < pad.before.size(); ++axis)
      amounts.insert(amounts.end(), {pad.before[axis], pad.after[axis]});
    return math_.apply(
        Op::kPad,
        {input(node), math_.shape(amounts), math_.scalar(kInt8, side_of(node.output()).zero_point)},
        kInt8, node.output().shape);
  }

  Value lower(const ir::Node& node, const ir::Reshape& /*reshape*/) { return input(node); }

  Value lower(const ir::Node& node, const ir::Softmax& softmax) {
    const Value logits = node.input().shape.empty() ? math_.reshape(input(node), {1}) : input(node);
    if (node.input().type == kFloat32) return softmax_of_floats(math_, logits, softmax.beta);
    return softmax_of_bytes(math_, logits, double{softmax.beta} * node.input().scale());
  }

  Value lower(const ir::Node& node, const ir::Quantize& quantization) {
    const Value bytes = node.input().type == kFloat32
                            ? quantize(math_, input(node), node.output())
                            : requantize_bytes(node, side_of(node.output()));
    return activate(math_, bytes, quantization.epilogue, node.output().type);
  }

  Value lower(const ir::Node& node, const ir::Dequantize& /*dequantize*/) {
    const Value steps =
        math_.binary(Op::kSub, math_.cast(input(node), kFloat32), side_of(node.input()).zero_point);
    return math_.multiply(steps, math_.like(steps, node.input().scale()));
  }

  static Value lower(const ir::Node& /*node*/, const auto& /*other*/) {
    base::reject("it cannot be written as TOSA");
  }

  /// Whether the one RESCALE of a QUANTIZE can also make a uint8 output.
  static bool can_give_unsigned_bits(const ir::Node& node) {
    const auto* quantization = node.as<ir::Quantize>();
    return quantization && node.input().type == kInt8 && node.output().type == kUint8 &&
           quantization->epilogue.min == 0 && quantization->epilogue.max == UINT8_MAX;
  }

  Value requantize_bytes(const ir::Node& node, Side to) {
    const std::vector<numeric::Rescale>& rescales = node.as<ir::Quantize>()->epilogue.rescales;
    if (const std::optional<Value>& bits = held_[node.op().inputs[0]].unsigned_bits)
      return math_.rescale(*bits, {kInt8, node.input().zero_point(), true}, rescales, to);
    return math_.rescale(input(node), side_of(node.input()), rescales, to);
  }

  Value convolve(const ir::Node& node, Op op, const Value& source, const ir::Shape& weight_shape,
                 const ir::Sliding& sliding, const ir::Shape& shape, const ir::Epilogue& epilogue) {
    const size_t first_tap = op == Op::kDepthwiseConv2d ? 0 : 1;
    tosa::Attributes attributes{.dilation = list_of(sliding.dilation), .acc_type = kInt32};
    const Value image = fit_window(source, {weight_shape[first_tap], weight_shape[first_tap + 1]},
                                   sliding, shape, attributes);
    const std::vector<int32_t> biases = ir::biases_of(node, *ir::WeightedLayer::of(node));
    const Value sums = math_.apply(
        op,
        {image, math_.constant(kInt8, weight_shape, weights_of(node)),
         math_.constant(kInt32, {shape[3]}, base::SharedBytes::copy_of(base::bytes_of(biases))),
         math_.scalar(kInt8, side_of(node.input()).zero_point),
         math_.scalar(kInt8, side_of(node.input(1)).zero_point)},
        kInt32, shape, attributes);
    return requantize(math_, sums, epilogue, node.output());
  }

  /// Layers that share weights share them in the file too.
  const base::SharedBytes& weights_of(const ir::Node& node) {
    const auto [known, is_new] = weights_.try_emplace(node.op().inputs[1]);
    if (is_new) known->second = signed_elements(node.input(1));
    return known->second;
  }

  /// Sets the stride and the padding. TOSA wants the last window to end exactly where the padded
  /// image does, so what no window reaches is cut off.
  Value fit_window(const Value& image, std::array<int32_t, 2> taps, const ir::Sliding& sliding,
                   const ir::Shape& output, tosa::Attributes& attributes) {
    attributes.stride = list_of(sliding.stride);
    ir::Shape used = image.shape;
    for (size_t axis = 0; axis < 2; ++axis) {
      const int64_t end = int64_t{output[axis + 1] - 1} * sliding.stride[axis] +
                          int64_t{taps[axis] - 1} * sliding.dilation[axis] + 1 -
                          sliding.pad_before[axis];
      used[axis + 1] = static_cast<int32_t>(std::min<int64_t>(used[axis + 1], end));
      attributes.pad.insert(attributes.pad.end(),
                            {sliding.pad_before[axis], static_cast<int32_t>(end - used[axis + 1])});
    }
    if (used == image.shape) return image;
    return math_.apply(Op::kSlice,
                       {image, math_.shape(ir::Shape(used.size(), 0)), math_.shape(used)},
                       image.type, used);
  }

  const ir::Graph& graph_;
  tosa::Block block_{.name = "main"};
  tosa::Names names_;
  Arithmetic math_;
  std::vector<Held> held_;
  std::map<ir::TensorId, base::SharedBytes> weights_;
};

}  // namespace

tosa::Module export_graph(const ir::Graph& graph) { return Exporter(graph).run(); }

}  // namespace npuforge::convert
