#include "api/convert/exporter.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "api/convert/layer.h"
#include "api/convert/quantization.h"
#include "base/error.h"
#include "ir/printer.h"

namespace npuforge::convert {
namespace {

using enum ElementType;

constexpr size_t kMaxRank = 6;
/// Between the bits of a uint8 and the int8 that is 128 lower.
constexpr Side kUnsignedBits{kInt8, 128, true};
constexpr Side kSignedByte{kInt8, 0};

base::SharedBytes held_elements(const ir::Tensor& tensor) {
  if (tensor.type == kUint8) {
    std::vector<uint8_t> bytes = base::values_of<uint8_t>(tensor.constant.view());
    for (uint8_t& byte : bytes) byte ^= 0x80;
    return base::SharedBytes(std::move(bytes));
  }
  if (tensor.type != kInt64) return tensor.constant;
  std::vector<int32_t> narrow;
  for (const int64_t value : base::values_of<int64_t>(tensor.constant.view())) {
    if (!std::in_range<int32_t>(value))
      base::reject("'{}' holds {}, but TOSA's integers have 32 bits", tensor.name, value);
    narrow.push_back(static_cast<int32_t>(value));
  }
  return base::SharedBytes::copy_of(base::bytes_of(narrow));
}

class Exporter {
 public:
  explicit Exporter(const ir::Graph& graph)
      : graph_(graph), math_(block_, names_), held_(graph.tensors.size()) {}

  tosa::Module run() && {
    for (const ir::TensorId id : graph_.inputs) declare_input(id);
    for (const ir::TensorId id : graph_.outputs)
      block_.outputs.push_back(names_.fresh(graph_.tensors[id].name));
    for (size_t index = 0; index < graph_.operators.size(); ++index) {
      const ir::Operator& op = graph_.operators[index];
      base::within(ir::describe_operator(index, op.source_type, op.name),
                   [&] { lower(ir::Node(graph_.tensors, op)); });
    }
    reject_unwritten_operators();
    for (size_t index = 0; index < graph_.outputs.size(); ++index) make_output(index);
    for (const Value& value : block_.values) {
      if (value.shape.size() <= kMaxRank) continue;
      base::reject("'{}' has {} dimensions, but TOSA allows {}", value.name, value.shape.size(),
                   kMaxRank);
    }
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
    const Value& value = block_.values.emplace_back(Value{
        .name = names_.fresh(tensor.name), .type = held_type(tensor.type), .shape = tensor.shape});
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
              : math_.constant(held_type(tensor.type), tensor.shape, elements_of(id));
    }
    return *held.value;
  }

  const base::SharedBytes& elements_of(ir::TensorId id) {
    const auto [known, is_new] = elements_.try_emplace(id);
    if (is_new) known->second = held_elements(graph_.tensors[id]);
    return known->second;
  }

  void lower(const ir::Node& node) {
    const ir::Operator& op = node.op();
    const size_t operators_before = block_.operators.size();
    const Written written = write(node);
    if (!written) return skip(op);
    const ir::TensorId id = op.outputs[0];
    Value result = math_.reshape(*written, node.output().shape);
    // A layer that changes nothing still has a result of its own.
    const auto is_result = [&](ir::TensorId input) {
      return held_[input].value && held_[input].value->name == result.name;
    };
    if (block_.operators.size() == operators_before || block_.values.back().name != result.name ||
        std::ranges::any_of(op.inputs, is_result))
      result = math_.unary(Op::kIdentity, result);
    const auto output = std::ranges::find(graph_.outputs, id);
    const bool as_bits = gives_unsigned_bits(node);
    const bool is_final =
        output != graph_.outputs.end() && (as_bits || node.output().type != kUint8);
    (as_bits ? held_[id].unsigned_bits : held_[id].value) =
        named(result, is_final ? block_.outputs[output - graph_.outputs.begin()]
                               : names_.fresh(node.output().name));
  }

  Written write(const ir::Node& node) {
    const ir::Operator& op = node.op();
    if (op.outputs.size() != 1 || touches_a_variable(op)) return std::nullopt;
    if (const auto* quantize = node.as<ir::Quantize>();
        quantize && numeric::is_8_bit(node.input().type))
      return requantize_bytes(node, quantize->epilogue);
    const Layer layer{math_, node, [&](size_t index) { return value_of(op.inputs[index]); },
                      [&](size_t index) { return elements_of(op.inputs[index]); }};
    for (const auto family : {write_window, write_function, write_quantized, write_movement,
                              write_resizing, write_rows}) {
      if (Written result = family(layer)) return result;
    }
    return std::nullopt;
  }

  bool touches_a_variable(const ir::Operator& op) const {
    return std::ranges::any_of(graph_.variables, [&](const ir::Variable& variable) {
      return op.outputs[0] == variable.tensor || std::ranges::count(op.inputs, variable.tensor) > 0;
    });
  }

  /// The operators after it are still tried, so that one message can name all that fail.
  void skip(const ir::Operator& op) {
    unwritten_.emplace(ir::type_of(op));
    for (const ir::TensorId id : op.outputs) {
      const ir::Tensor& tensor = graph_.tensors[id];
      held_[id].value = {
          .name = tensor.name, .type = held_type(tensor.type), .shape = tensor.shape};
    }
  }

  void reject_unwritten_operators() const {
    std::string list;
    for (const std::string& type : unwritten_) list += (list.empty() ? "" : ", ") + type;
    if (list.empty()) return;
    base::reject(
        "unsupported operators: {}; in this model's types they can be run, but not written as TOSA",
        list);
  }

  /// Whether the one RESCALE of a QUANTIZE can also make a uint8 output of the graph.
  bool gives_unsigned_bits(const ir::Node& node) const {
    const auto* quantize = node.as<ir::Quantize>();
    return quantize && node.input().type == kInt8 && node.output().type == kUint8 &&
           quantize->epilogue.min == 0 && quantize->epilogue.max == UINT8_MAX &&
           std::ranges::count(graph_.outputs, node.op().outputs[0]) > 0;
  }

  /// It can read and write a uint8 as callers have it, which saves a RESCALE at each end.
  Value requantize_bytes(const ir::Node& node, const ir::Epilogue& epilogue) {
    const ir::TensorId source = node.op().inputs[0];
    const Side to = gives_unsigned_bits(node) ? Side{kInt8, node.output().zero_point(), true}
                                              : side_of(node.output());
    const std::optional<Value>& bits = held_[source].unsigned_bits;
    const Value bytes =
        bits ? math_.rescale(*bits, {kInt8, node.input().zero_point(), true}, epilogue.rescales, to)
             : math_.rescale(value_of(source), side_of(node.input()), epilogue.rescales, to);
    return activate(math_, bytes, epilogue, node.output().type);
  }

  const ir::Graph& graph_;
  tosa::Block block_{.name = "main"};
  tosa::Names names_;
  Arithmetic math_;
  std::vector<Held> held_;
  std::map<ir::TensorId, base::SharedBytes> elements_;
  std::set<std::string> unwritten_;
};

}  // namespace

tosa::Module export_graph(const ir::Graph& graph) { return Exporter(graph).run(); }

}  // namespace npuforge::convert
