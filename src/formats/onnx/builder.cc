#include "formats/onnx/builder.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/limits.h"
#include "ir/shape_inference.h"
#include "ir/verifier.h"
#include "ir/weighted_layer.h"

namespace npuforge::onnx {
namespace {

/// So that operators count however small their tensors are.
constexpr uint64_t kBytesPerOperand = 512;

/// Exporters compute tables of positions and masks from a few numbers.
constexpr ir::FoldingLimits kFolding{.growth = 8, .more_bytes = 16 << 20, .multiply_adds = 1 << 25};

/// In strips of rows that stay in the cache. The evaluator's walk down whole columns would take
/// most of the time that reading a transformer does.
base::SharedBytes transpose_floats(const ir::Tensor& matrix) {
  constexpr size_t kStrip = 16;
  const size_t rows = matrix.shape[0];
  const size_t columns = matrix.shape[1];
  std::vector<uint8_t> result(matrix.bytes());
  const uint8_t* const from = matrix.constant.data();
  uint8_t* const to = result.data();
  for (size_t first = 0; first < rows; first += kStrip) {
    for (size_t column = 0; column < columns; ++column) {
      for (size_t row = first; row < std::min(first + kStrip, rows); ++row) {
        base::store(to + (column * rows + row) * sizeof(float),
                    base::load<uint32_t>(from + (row * columns + column) * sizeof(float)));
      }
    }
  }
  return base::SharedBytes(std::move(result));
}

}  // namespace

void Builder::enter(std::string name, std::string type) {
  node_name_ = std::move(name);
  node_type_ = std::move(type);
  first_of_node_ = graph_.tensors.size();
}

void Builder::name(Value& value, const std::string& name) {
  value.name = name;
  if (*value.id && **value.id >= first_of_node_) graph_.tensors[**value.id].name = name;
}

Value Builder::value_of(ir::Tensor tensor, std::optional<ir::TensorId> id) {
  if (tensor.name.empty()) tensor.name = node_name_;
  return {std::move(tensor), this, std::make_shared<std::optional<ir::TensorId>>(id)};
}

ir::TensorId Builder::add(ir::Tensor tensor) {
  base::expect_at_most(graph_.tensors.size() + 1, base::kMaxTensors, "tensors once imported");
  graph_.tensors.push_back(std::move(tensor));
  return graph_.tensors.size() - 1;
}

Value Builder::input(ir::Tensor tensor) {
  ir::verify(tensor);
  ports_.insert(graph_.inputs.emplace_back(add(tensor)));
  return value_of(std::move(tensor), graph_.inputs.back());
}

void Builder::output(const Value& value, const std::string& name) {
  if (value.is_empty()) base::reject("it is empty, with the shape {}", ir::to_string(value.shape));
  ir::TensorId id = place(value);
  if (value.is_known() || ports_.contains(id)) {
    id = **emit(ir::Reshape{value.shape}, {value},
                {name, value.type, value.shape, value.quantization})
               .id;
  }
  graph_.tensors[id].name = name;
  ports_.insert(graph_.outputs.emplace_back(id));
}

Value Builder::constant(ir::Tensor tensor) {
  Value value = value_of(std::move(tensor));
  if (value.is_empty()) {
    // The other dimensions are held to the usual limits, so that their products cannot overflow.
    ir::Shape others = value.shape;
    std::ranges::replace(others, 0, 1);
    ir::element_count(others);
    return value;
  }
  if (!value.is_constant()) base::reject("its shape {} has no data", ir::to_string(value.shape));
  ir::verify(value);
  return value;
}

Value Builder::constant(ElementType type, ir::Shape shape, std::span<const double> values) {
  charge(values.size() * size_of(type));
  return constant(
      {.type = type, .shape = std::move(shape), .constant = ir::stored_as(type, values)});
}

Value Builder::constant(std::span<const int64_t> list) {
  charge(list.size_bytes());
  return constant({.type = ElementType::kInt64,
                   .shape = {bounded(std::ssize(list))},
                   .constant = base::SharedBytes::copy_of(base::bytes_of(list))});
}

Value Builder::dequantized(ir::Tensor integers) {
  ir::verify(integers);
  Value value = value_of({integers.name, ElementType::kFloat32, integers.shape});
  value.integers = std::make_shared<ir::Tensor>(std::move(integers));
  return value;
}

ir::TensorId Builder::place(const Value& value) {
  if (*value.id) return **value.id;
  const ir::TensorId id = value.id->emplace(add(value));
  if (value.integers) {
    graph_.operators.push_back({.name = value.name,
                                .operation = ir::Dequantize{},
                                .inputs = {add(*value.integers)},
                                .outputs = {id},
                                .source_type = "DequantizeLinear"});
  }
  return id;
}

Value Builder::emit(ir::Operation operation, const std::vector<Value>& inputs, ir::Tensor result) {
  ir::Operator op{.name = node_name_, .operation = std::move(operation), .source_type = node_type_};
  for (const Value& input : inputs) op.inputs.push_back(place(input));
  const ir::TensorId id = op.outputs.emplace_back(add(result));
  graph_.operators.push_back(std::move(op));
  return value_of(std::move(result), id);
}

Value Builder::apply(ir::Operation operation, const std::vector<Value>& inputs,
                     const ir::Tensor& like) {
  // Quantisers also wrap the floats of shape arithmetic.
  if (std::ranges::all_of(inputs, &Value::is_known) &&
      std::ranges::any_of(inputs, [](const Value& input) { return input.integers != nullptr; })) {
    std::vector<Value> constants;
    for (const Value& input : inputs) constants.push_back(computed(input));
    return apply(std::move(operation), constants, like);
  }
  charge(kBytesPerOperand * (inputs.size() + 1));
  std::vector<ir::Tensor> tensors;
  ir::Operator op{.operation = std::move(operation)};
  for (const Value& input : inputs) {
    if (input.is_empty()) base::reject("'{}' is empty, which is not supported here", input.name);
    op.inputs.push_back(tensors.size());
    tensors.push_back(input);
  }
  op.outputs.push_back(tensors.size());
  ir::Tensor& result = tensors.emplace_back(ir::Tensor{node_name_, like.type});
  const ir::Node node(tensors, op);
  result.shape = ir::infer_shape(node);
  result.quantization = like.quantization;
  ir::verify(result);
  ir::verify(node);

  if (std::ranges::all_of(inputs, &ir::Tensor::is_constant)) {
    if (base::SharedBytes bytes = fold(node); !bytes.empty())
      return value_of({node_name_, result.type, result.shape, {}, std::move(bytes)});
  }
  return emit(std::move(op.operation), inputs, std::move(result));
}

base::SharedBytes Builder::fold(const ir::Node& node) {
  if (node.as<ir::Reshape>()) return node.input().constant;
  const std::optional<size_t> cost = ir::folding_cost(node, kFolding);
  if (!cost) return {};
  charge(*cost + ir::multiply_adds(node));
  const bool reads_a_part = node.is_one_of<ir::Slice, ir::Gather>();
  const auto* transpose = node.as<ir::Transpose>();
  const bool turns_weights = transpose && transpose->permutation == Axes{1, 0} &&
                             node.input().type == ElementType::kFloat32;
  base::SharedBytes result = turns_weights ? transpose_floats(node.input()) : evaluator_(node);
  // Weights that were rearranged are seldom read from the file again.
  if (constexpr size_t kLarge = 1 << 16; !reads_a_part && node.input().bytes() > kLarge)
    base::release_pages(node.input().constant);
  return result;
}

Value Builder::with_scale(const Value& value, const ir::Quantization& quantization) {
  const ir::TensorId id = place(value);
  ir::Quantization& present = graph_.tensors[id].quantization;
  Value result = value;
  result.quantization = quantization;
  ir::verify(result);
  if (present.scales.empty() && std::ranges::binary_search(graph_.inputs, id))
    present = quantization;
  if (present.scales == quantization.scales && present.zero_points == quantization.zero_points)
    return result;
  return apply(ir::Reshape{value.shape}, {value}, result);
}

}  // namespace npuforge::onnx
