#include "formats/onnx/arithmetic.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "formats/onnx/builder.h"

namespace npuforge::onnx {
namespace {

using enum ElementType;
using enum ir::Function;

/// In a Graph an integer that overflows is a fault, and 8 bits stand for quantised numbers.
ElementType working_type(ElementType type) {
  if (type == kUint32) return kInt64;
  return type != kBool && size_of(type) < 4 ? kInt32 : type;
}

/// The first `count` inputs broadcast, and the others are parameters.
Value apply_wide(const ir::Operation& operation, std::vector<Value> inputs, size_t count,
                 bool compares = false) {
  const ElementType type = inputs.back().type;
  const ElementType result = compares ? kBool : type;
  if (std::ranges::any_of(inputs, &Value::is_empty)) {
    ir::Shape shape;
    for (size_t i = 0; i < count; ++i) shape = broadcast(shape, inputs[i].shape);
    return inputs[0].builder->constant({.type = result, .shape = shape});
  }
  for (Value& input : inputs) {
    if (input.type == type) input = convert(input, working_type(type));
  }
  return convert(operate(operation, inputs, working_type(result)), result);
}

/// As [batch, rows, columns], repeated to the leading dimensions `batches`.
Value stack_of_matrices(const Value& value, const ir::Shape& batches) {
  const ir::Shape matrix(value.shape.end() - 2, value.shape.end());
  return reshape(expand(value, joined(batches, matrix)),
                 joined({bounded(ir::element_count(batches))}, matrix));
}

}  // namespace

Value compute(ir::Function function, std::vector<Value> operands) {
  const ir::FunctionTraits& traits = ir::traits_of(function);
  return apply_wide(ir::Elementwise{function}, std::move(operands), traits.operands,
                    traits.result == ir::FunctionTraits::Result::kBool);
}

Value operator+(const Value& first, const Value& second) {
  return apply_wide(ir::Add{}, {first, second}, 2);
}
Value operator-(const Value& first, const Value& second) {
  return compute(kSubtract, {first, second});
}
Value operator*(const Value& first, const Value& second) {
  return compute(kMultiply, {first, second});
}
Value operator/(const Value& first, const Value& second) {
  return compute(kDivide, {first, second});
}
Value operator-(const Value& value) {
  return compute(kNegate, {value, scalar_like(value, 0), scalar_like(value, 0)});
}

Value operator+(const Value& value, double number) {
  return number == 0 ? value : value + scalar_like(value, number);
}
Value operator*(const Value& value, double number) {
  return number == 1 ? value : value * scalar_like(value, number);
}
Value operator/(const Value& value, double number) {
  return number == 1 ? value : value / scalar_like(value, number);
}

Value greater(const Value& first, const Value& second) {
  return compute(kGreater, {first, second});
}

Value select(const Value& condition, const Value& if_true, const Value& if_false) {
  return compute(kSelect, {condition, if_true, if_false});
}

Value clamp(const Value& value, double lowest, double highest) {
  return compute(kClamp, {value, scalar_like(value, lowest), scalar_like(value, highest)});
}

Value cast(const Value& value, ElementType type) {
  if (!numeric::is_float(value.type) || numeric::is_float(type) || type == kBool)
    return convert(value, type);
  return convert(select(greater(scalar_like(value, 0), value), compute(kCeil, {value}),
                        compute(kFloor, {value})),
                 type);
}

Value counting(const Value& like, int32_t count, ElementType type) {
  like.builder->charge(sizeof(double) * count);
  std::vector<double> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return like.builder->constant(type, {count}, numbers);
}

Value reduce(Value value, ir::Reduce::Fold fold, const Axes& axes) {
  const ElementType type = value.type;
  // Products are only of floats. Those of shapes are exact in float64.
  const bool by_floats = fold == ir::Reduce::Fold::kProduct && !value.is_float();
  value = convert(value, by_floats ? kFloat64 : working_type(type));
  for (const int32_t axis : axes) {
    if (value.shape[axis] != 1) value = operate(ir::Reduce{fold, axis}, {value});
  }
  return convert(value, type);
}

Value softmax(const Value& value, int32_t axis) {
  expect_float(value);
  return move_axis(operate(ir::Softmax{}, {move_axis(value, axis, -1)}), -1, axis);
}

std::array<Value, 2> or_zeros(const ZeroPoints& zero_points, const Value& operand) {
  const Value zero = scalar_like(operand, 0);
  return zero_points.value_or(std::array{zero, zero});
}

ElementType sum_type(const Value& operand) { return operand.is_float() ? kFloat32 : kInt32; }

Value project(const Value& rows, const Value& weights, const std::optional<Value>& bias,
              const ZeroPoints& zero_points) {
  expect_rank(rows, 1, ir::kMaxRank);
  expect_rank(weights, 2, 2);
  ir::Shape shape = rows.shape;
  shape.back() = weights.shape[0];
  const auto [input_zero, weight_zero] = or_zeros(zero_points, rows);
  const Value image = reshape(rows, {1, 1, rows.volume(0, rows.rank() - 1), rows.shape.back()});
  const Value sums =
      operate(ir::Convolution{ir::Convolution::Form::kDense, {1, 1}, {1, 1}, {0, 0}, {0, 0}},
              {image, reshape(weights, {weights.shape[0], 1, 1, weights.shape[1]}),
               bias.value_or(rows.builder->scalar(sum_type(rows), 0)), input_zero, weight_zero},
              sum_type(rows));
  return reshape(sums, shape);
}

Value multiply_matrices(const Value& left, const Value& right, const ZeroPoints& zero_points) {
  expect_rank(left, 1, ir::kMaxRank);
  expect_rank(right, 1, ir::kMaxRank);
  const Value rows = with_rank(left, 2);
  const Value columns = right.rank() == 1 ? along(right, 0, 2) : right;
  const ir::Shape matrix(columns.shape.end() - 2, columns.shape.end());
  if (rows.shape.back() != matrix[0]) {
    base::reject("{} cannot be multiplied by {}", ir::to_string(left.shape),
                 ir::to_string(right.shape));
  }
  const ir::Shape batches = broadcast({rows.shape.begin(), rows.shape.end() - 2},
                                      {columns.shape.begin(), columns.shape.end() - 2});
  ir::Shape shape = batches;
  if (left.rank() > 1) shape.push_back(rows.shape.end()[-2]);
  if (right.rank() > 1) shape.push_back(matrix[1]);
  if (columns.is_known() && columns.volume(0, columns.rank() - 2) == 1)
    return reshape(project(rows, transpose(reshape(columns, matrix), {1, 0}), {}, zero_points),
                   shape);
  const auto [left_zero, right_zero] = or_zeros(zero_points, left);
  const Value sums = operate(ir::MatrixProduct{},
                             {stack_of_matrices(rows, batches), stack_of_matrices(columns, batches),
                              left_zero, right_zero},
                             sum_type(left));
  return reshape(sums, shape);
}

}  // namespace npuforge::onnx
