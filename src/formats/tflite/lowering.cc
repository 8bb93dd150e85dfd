#include "formats/tflite/lowering.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/limits.h"
#include "ir/constant_parameters.h"
#include "ir/shape_inference.h"
#include "ir/verifier.h"

namespace npuforge::tflite {
namespace {

using enum ElementType;

size_t listed_bytes(const Options& options) {
  if (const auto* custom = std::get_if<CustomOptions>(&options)) return custom->bytes.size();
  if (const auto* squeeze = std::get_if<SqueezeOptions>(&options))
    return base::bytes_of(squeeze->axes).size();
  if (const auto* reshape = std::get_if<ReshapeOptions>(&options))
    return base::bytes_of(reshape->shape).size();
  return 0;
}

}  // namespace

int32_t Value::volume(int32_t begin, int32_t end) const {
  return static_cast<int32_t>(ir::element_count({shape.begin() + begin, shape.begin() + end}));
}

bool Value::is_quantized() const {
  return (numeric::is_8_bit(type) || type == kInt16) && !quantization.scales.empty();
}

ir::Tensor bare(ElementType type) { return {.type = type}; }

void expect_type(const ir::Tensor& tensor, ElementType type) {
  if (tensor.type == type) return;
  base::reject("'{}' is {}, but {} is needed here", tensor.name, name_of(tensor.type),
               name_of(type));
}

Lowering::Lowering(GraphReader& reader, const StoredOperator& stored)
    : reader_(reader),
      stored_(stored),
      tensors_(reader.graph().tensors),
      name_(layer_name(stored, reader.stored_)) {
  // Any number of operators and tensors may share one long list, so each copy counts.
  charge((stored.inputs.size() + stored.outputs.size()) * sizeof(Value) +
         listed_bytes(stored.options));
  if (stored.inputs.empty() || stored.outputs.empty())
    base::reject("it lacks an input or an output");
  base::expect_few_ports(stored.inputs.size(), stored.outputs.size());
}

bool Lowering::has_input(size_t index) const {
  if (index >= input_count() || stored_.inputs[index] == -1) return false;
  return reader_.ids_.contains(stored_.inputs[index]) ||
         std::ranges::count(reader_.stored_.shape(stored_.inputs[index]), 0) == 0;
}

Value Lowering::input(size_t index) {
  if (index >= input_count() || stored_.inputs[index] == -1)
    base::reject("its input {} is missing", index);
  return value_of(reader_.tensor(stored_.inputs[index]));
}

Value Lowering::output(size_t index) {
  if (index >= output_count()) base::reject("its output {} is missing", index);
  Value value = value_of(reader_.tensor(stored_.outputs[index]));
  if (value.is_constant()) base::reject("it writes to the constant '{}'", value.name);
  return value;
}

std::vector<int32_t> Lowering::integers(size_t index) {
  if (!has_input(index)) return {};
  const Value list = input(index);
  if (!list.is_constant() || (list.type != kInt32 && list.type != kInt64))
    base::reject("'{}' must be a constant list of integers", list.name);
  charge(list.elements() * sizeof(int64_t));
  std::vector<int32_t> values;
  for (const int64_t value : ir::integers_in(list)) values.push_back(bounded(value));
  return values;
}

int32_t Lowering::integer(size_t index) {
  const std::vector<int32_t> values = integers(index);
  if (values.size() != 1) base::reject("its input {} must be one integer", index);
  return values[0];
}

Value Lowering::value_of(ir::TensorId id) {
  const ir::Tensor& tensor = tensors_[id];
  charge(tensor.name.size() + tensor.quantization.scales.size() * sizeof(numeric::Rescale));
  return {tensor, id};
}

ir::TensorId Lowering::add(ir::Tensor tensor) {
  if (tensor.name.empty()) tensor.name = name_;
  tensors_.push_back(std::move(tensor));
  return added_.emplace_back(tensors_.size() - 1);
}

ir::Operator Lowering::make_operator(ir::Operation operation, std::span<const Value> inputs) const {
  ir::Operator op{.name = name_, .operation = std::move(operation), .source_type = stored_.type};
  for (const Value& input : inputs) op.inputs.push_back(input.id);
  return op;
}

Value Lowering::apply(ir::Operation operation, std::span<const Value> inputs,
                      const ir::Tensor& like) {
  ir::Operator op = make_operator(std::move(operation), inputs);
  const ir::TensorId id = add({.type = like.type});
  op.outputs = {id};
  const ir::Node node(tensors_, op);
  ir::Tensor result{name_, like.type, ir::infer_shape(node)};
  if (like.quantization.per_tensor()) result.quantization = like.quantization;
  ir::verify(result);
  tensors_[id] = std::move(result);
  ir::verify(node);

  tensors_[id].constant = fold(node);
  if (!tensors_[id].is_constant()) operators_.push_back(std::move(op));
  return value_of(id);
}

base::SharedBytes Lowering::fold(const ir::Node& node) {
  if (!reader_.evaluator_ || !node.input().is_constant() || !ir::has_constant_parameters(node))
    return {};
  if (node.as<ir::Reshape>()) return node.input().constant;
  const std::optional<size_t> cost = ir::folding_cost(node);
  if (!cost) return {};
  charge(*cost);
  return reader_.evaluator_(node);
}

void Lowering::give_all(ir::Operation operation, std::span<const Value> inputs,
                        std::span<const ir::Shape> shapes) {
  ir::Operator op = make_operator(std::move(operation), inputs);
  for (size_t i = 0; i < shapes.size(); ++i) {
    Value result = output(i);
    result.shape = shapes[i];
    ir::verify(result);
    tensors_[op.outputs.emplace_back(result.id)].shape = shapes[i];
  }
  ir::verify(ir::Node(tensors_, op));
  operators_.push_back(std::move(op));
}

void Lowering::give(const Value& result, size_t index) {
  Value target = output(index);
  expect_type(target, result.type);
  target.shape = result.shape;
  if (reader_.evaluator_) target.constant = result.constant;
  ir::verify(target);
  tensors_[target.id] = target;
  if (target.is_constant()) return;

  if (operators_.empty() || operators_.back().outputs[0] != result.id ||
      !std::ranges::binary_search(added_, result.id)) {
    operators_.push_back(make_operator(ir::Reshape{result.shape}, {&result, 1}));
  } else if (result.id + 1 == tensors_.size()) {
    tensors_.pop_back();
    added_.pop_back();
  }
  operators_.back().outputs = {target.id};
  ir::verify(ir::Node(tensors_, operators_.back()));
}

Value Lowering::constant(ir::Tensor tensor) {
  ir::verify(tensor);
  return value_of(add(std::move(tensor)));
}

Value Lowering::constant(ElementType type, ir::Shape shape, std::span<const double> values) {
  charge(values.size() * size_of(type));
  return constant(
      {.type = type, .shape = std::move(shape), .constant = ir::stored_as(type, values)});
}

Value Lowering::reshape(const Value& value, ir::Shape shape) {
  return shape == value.shape ? value : apply(ir::Reshape{std::move(shape)}, {value});
}

Value Lowering::transpose(const Value& value, std::vector<int32_t> permutation) {
  return apply(ir::Transpose{std::move(permutation)}, {value});
}

Value Lowering::slice(const Value& value, int32_t axis, int32_t start, int32_t size, int32_t step) {
  if (start == 0 && size == value.shape[axis]) return value;
  ir::Slice part{ir::Shape(value.rank(), 0), value.shape, ir::Shape(value.rank(), 1)};
  part.start[axis] = start;
  part.size[axis] = size;
  part.step[axis] = step;
  return apply(part, {value});
}

Value Lowering::convert(const Value& value, ElementType type) {
  return type == value.type ? value
                            : apply(ir::Elementwise{ir::Function::kConvert}, {value}, bare(type));
}

Value Lowering::map(const Value& value, const ir::Tensor& like,
                    const std::function<int64_t(int32_t)>& function) {
  const auto [lowest, highest] = numeric::range_of(value.type);
  std::vector<double> table(highest - lowest + 1);
  for (auto stored = static_cast<int32_t>(lowest); stored <= highest; ++stored)
    table[stored & (highest - lowest)] = static_cast<double>(function(stored));
  return apply(ir::Map{}, {value, constant(like.type, {static_cast<int32_t>(table.size())}, table)},
               like);
}

std::vector<ir::Operator> Lowering::finish() && {
  // What was folded further need not stay in memory.
  std::set<ir::TensorId> read;
  for (const ir::Operator& op : operators_) read.insert(op.inputs.begin(), op.inputs.end());
  for (const ir::TensorId id : added_) {
    if (!read.contains(id)) tensors_[id] = {name_};
  }
  return std::move(operators_);
}

}  // namespace npuforge::tflite
