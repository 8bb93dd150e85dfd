#include "api/convert/arithmetic.h"

#include <algorithm>

#include "base/error.h"
#include "ir/tensor.h"

namespace npuforge::convert {
namespace {

ir::Shape broadcast_shape(const std::vector<Value>& operands) {
  ir::Shape shape = operands[0].shape;
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = std::max(shape[i], operands[1].shape[i]);
  return shape;
}

}  // namespace

Value Arithmetic::like(const Value& tensor, double value) {
  return scalar(tensor.type, value, tensor.shape.size());
}

Value Arithmetic::binary(Op op, const Value& a, const Value& b,
                         const tosa::Attributes& attributes) {
  const std::vector<Value> operands = at_equal_rank(a, b);
  const bool is_comparison = op >= Op::kEqual && op <= Op::kGreaterEqual;
  return apply(op, operands, is_comparison ? ElementType::kBool : a.type, broadcast_shape(operands),
               attributes);
}

Value Arithmetic::multiply(const Value& a, const Value& b, int shift) {
  std::vector<Value> operands = at_equal_rank(a, b);
  operands.push_back(scalar(ElementType::kInt8, shift));
  return apply(Op::kMul, operands, a.type, broadcast_shape(operands));
}

Value Arithmetic::unary(Op op, const Value& value) {
  return apply(op, {value}, value.type, value.shape);
}

Value Arithmetic::reduce(Op op, const Value& value, size_t axis) {
  ir::Shape shape = value.shape;
  shape[axis] = 1;
  return apply(op, {value}, value.type, shape, {.axis = static_cast<int32_t>(axis)});
}

Value Arithmetic::clamp(const Value& value, double min, double max) {
  if (value.type == ElementType::kInt32)  // which CLAMP does not take
    return binary(Op::kMinimum, binary(Op::kMaximum, value, min), max);
  const bool is_float = numeric::is_float(value.type);
  return apply(Op::kClamp, {value}, value.type, value.shape,
               {.nan_mode = is_float ? tosa::NanMode::kIgnore : tosa::NanMode::kPropagate,
                .min_val = tosa::element_of(value.type, min),
                .max_val = tosa::element_of(value.type, max)});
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
  const Value found = apply(Op::kGather,
                            {constant(type, {1, entries, 1}, base::SharedBytes::copy_of(table)),
                             reshape(indices, {1, count})},
                            type, {1, count, 1});
  return reshape(found, indices.shape);
}

std::vector<Value> Arithmetic::at_equal_rank(const Value& a, const Value& b) {
  std::vector<Value> operands;
  for (const Value* operand : {&a, &b}) {
    ir::Shape shape = operand->shape;
    shape.insert(shape.begin(), std::max(a.shape.size(), b.shape.size()) - shape.size(), 1);
    operands.push_back(reshape(*operand, shape));
  }
  return operands;
}

}  // namespace npuforge::convert
