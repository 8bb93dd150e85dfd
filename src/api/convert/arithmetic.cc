#include "api/convert/arithmetic.h"

#include <algorithm>

#include "base/error.h"
#include "ir/tensor.h"

namespace npuforge::convert {
namespace {

ir::Shape broadcast_shape(const std::vector<Value>& operands) {
  ir::Shape shape = operands[0].shape;
  for (const Value& operand : operands) {
    for (size_t i = 0; i < shape.size(); ++i) shape[i] = std::max(shape[i], operand.shape[i]);
  }
  return shape;
}

}  // namespace

Value Arithmetic::like(const Value& tensor, double value) {
  return scalar(tensor.type, value, tensor.shape.size());
}

Value Arithmetic::binary(Op op, const Value& a, const Value& b,
                         const tosa::Attributes& attributes) {
  const std::vector<Value> operands = at_equal_rank({a, b});
  const bool is_comparison = op >= Op::kEqual && op <= Op::kGreaterEqual;
  return apply(op, operands, is_comparison ? ElementType::kBool : a.type, broadcast_shape(operands),
               attributes);
}

Value Arithmetic::multiply(const Value& a, const Value& b, int shift) {
  std::vector<Value> operands = at_equal_rank({a, b});
  const ir::Shape shape = broadcast_shape(operands);
  operands.push_back(scalar(ElementType::kInt8, shift));
  return apply(Op::kMul, operands, a.type, shape);
}

Value Arithmetic::unary(Op op, const Value& value) {
  return apply(op, {value}, value.type, value.shape);
}

Value Arithmetic::select(const Value& condition, const Value& if_true, const Value& if_false) {
  const std::vector<Value> operands = at_equal_rank({condition, if_true, if_false});
  return apply(Op::kSelect, operands, if_true.type, broadcast_shape(operands));
}

Value Arithmetic::reduce(Op op, const Value& value, size_t axis, bool ignore_nan) {
  ir::Shape shape = value.shape;
  shape[axis] = 1;
  return apply(op, {value}, value.type, shape,
               {.axis = static_cast<int32_t>(axis), .nan_mode = nan_mode(ignore_nan)});
}

Value Arithmetic::clamp(const Value& value, double min, double max, bool ignore_nan) {
  if (value.type == ElementType::kInt32)  // which CLAMP does not take
    return binary(Op::kMinimum, binary(Op::kMaximum, value, min), max);
  return apply(Op::kClamp, {value}, value.type, value.shape,
               {.nan_mode = nan_mode(ignore_nan && numeric::is_float(value.type)),
                .min_val = tosa::element_of(value.type, min),
                .max_val = tosa::element_of(value.type, max)});
}

Value Arithmetic::product(const Value& a, const Value& b) {
  const Value zero = scalar(a.type, 0);
  return apply(Op::kMatmul, {a, b, zero, zero}, a.type, {a.shape[0], a.shape[1], b.shape[2]});
}

Value Arithmetic::widen(const Value& held, ElementType type) {
  if (numeric::is_float(type) || held.type == ElementType::kInt32) return held;
  const Value wide = cast(held, ElementType::kInt32);
  return offset_of(type) == 0 ? wide : binary(Op::kAdd, wide, offset_of(type));
}

Value Arithmetic::narrow(const Value& wide, ElementType type) {
  if (wide.type == held_type(type)) return wide;
  return cast(offset_of(type) == 0 ? wide : binary(Op::kBitwiseXor, wide, offset_of(type)),
              held_type(type));
}

Value Arithmetic::transpose(const Value& value, const std::vector<int32_t>& permutation) {
  if (std::ranges::is_sorted(permutation)) return value;
  ir::Shape shape;
  for (const int32_t axis : permutation) shape.push_back(value.shape[axis]);
  return apply(Op::kTranspose, {value}, value.type, shape, {.perms = permutation});
}

Value Arithmetic::slice(const Value& value, const Dimensions& start, const Dimensions& size) {
  if (size == value.shape) return value;
  return apply(Op::kSlice, {value, shape(start), shape(size)}, value.type, size);
}

Value Arithmetic::gather(const Value& values, const Value& rows) {
  if (values.type == ElementType::kBool)
    return cast(gather(cast(values, ElementType::kInt8), rows), values.type);
  return apply(Op::kGather, {values, rows}, values.type,
               {rows.shape[0], rows.shape[1], values.shape[2]});
}

Value Arithmetic::take(const Value& value, size_t axis, std::span<const int64_t> positions) {
  const auto middle = value.shape.begin() + static_cast<ptrdiff_t>(axis);
  const auto outer = static_cast<int32_t>(ir::element_count({value.shape.begin(), middle}));
  const auto inner = static_cast<int32_t>(ir::element_count({middle + 1, value.shape.end()}));
  const auto count = static_cast<int32_t>(positions.size());
  Value rows = integers(ElementType::kInt32, {1, count}, positions);
  if (outer > 1)
    rows = apply(Op::kTile, {rows, shape(ir::Shape{outer, 1})}, rows.type, {outer, count});
  ir::Shape taken = value.shape;
  taken[axis] = count;
  return reshape(gather(reshape(value, {outer, *middle, inner}), rows), taken);
}

Value Arithmetic::rescale(const Value& value, Side from, std::span<const numeric::Rescale> rescales,
                          Side to) {
  std::vector<int64_t> multipliers;
  std::vector<int64_t> shifts;
  for (const numeric::Rescale& each : rescales) {
    if (each.shift < 2) base::reject("its rescale factor {} is too large for TOSA", each.factor());
    multipliers.push_back(each.multiplier);
    // TOSA wants the value to fit in as many bits as are shifted out, even to multiply it by zero.
    shifts.push_back(each.multiplier == 0 ? 32 : each.shift);
  }
  const auto zero_point = [&](Side side) { return list(side.type, {{side.zero_point}}); };
  const bool is_double = rescales[0].rounding == numeric::Rounding::kDouble;
  return apply(
      Op::kRescale,
      {value, list(ElementType::kInt32, multipliers), list(ElementType::kInt8, shifts),
       zero_point(from), zero_point(to)},
      to.type, value.shape,
      {.scale32 = true,
       .rounding_mode = is_double ? tosa::RoundingMode::kDouble : tosa::RoundingMode::kSingle,
       .per_channel = rescales.size() > 1,
       .input_unsigned = from.is_unsigned,
       .output_unsigned = to.is_unsigned});
}

Value Arithmetic::look_up(ElementType type, base::ByteView table, const Value& indices) {
  const auto entries = static_cast<int32_t>(table.size() / size_of(type));
  const auto count = static_cast<int32_t>(ir::element_count(indices.shape));
  const Value values = constant(type, {1, entries, 1}, base::SharedBytes::copy_of(table));
  return reshape(gather(values, reshape(indices, {1, count})), indices.shape);
}

std::vector<Value> Arithmetic::at_equal_rank(std::vector<Value> operands) {
  size_t rank = 0;
  for (const Value& operand : operands) rank = std::max(rank, operand.shape.size());
  for (Value& operand : operands) {
    ir::Shape shape = operand.shape;
    shape.insert(shape.begin(), rank - shape.size(), 1);
    operand = reshape(operand, shape);
  }
  return operands;
}

}  // namespace npuforge::convert
