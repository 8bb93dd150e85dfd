// Arithmetic on Values, which broadcast. Narrow integers wrap, as in ONNX.
#pragma once

#include <array>

#include "formats/onnx/value.h"

namespace npuforge::onnx {

Value compute(ir::Function function, std::vector<Value> operands);

Value operator+(const Value& first, const Value& second);
Value operator-(const Value& first, const Value& second);
Value operator*(const Value& first, const Value& second);
Value operator/(const Value& first, const Value& second);
Value operator-(const Value& value);

// Adding 0 or multiplying by 1 adds no operator.
Value operator+(const Value& value, double number);
Value operator*(const Value& value, double number);
Value operator/(const Value& value, double number);

Value greater(const Value& first, const Value& second);
Value select(const Value& condition, const Value& if_true, const Value& if_false);
Value clamp(const Value& value, double lowest, double highest);
/// ONNX's Cast: floats lose their fraction.
Value cast(const Value& value, ElementType type);
/// 0, 1, ... up to `count`, in the Graph of `like`.
Value counting(const Value& like, int32_t count, ElementType type = ElementType::kInt32);

/// Leaves each of `axes` with one element.
Value reduce(Value value, ir::Reduce::Fold fold, const Axes& axes);
Value softmax(const Value& value, int32_t axis);

/// Of the two operands of a product of int8. None are zeros.
using ZeroPoints = std::optional<std::array<Value, 2>>;

std::array<Value, 2> or_zeros(const ZeroPoints& zero_points, const Value& operand);

/// What sums of products of `operand` are: float32, or int32 for int8 and int16.
ElementType sum_type(const Value& operand);

/// NumPy's matmul. Known weights on the right make it a Convolution.
Value multiply_matrices(const Value& left, const Value& right, const ZeroPoints& zero_points = {});
/// Rows times `weights` [output, input], plus `bias`.
Value project(const Value& rows, const Value& weights, const std::optional<Value>& bias = {},
              const ZeroPoints& zero_points = {});

}  // namespace npuforge::onnx
