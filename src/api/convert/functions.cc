#include <cmath>
#include <map>
#include <numbers>

#include "api/convert/layer.h"
#include "numeric/element_type.h"

namespace npuforge::convert {
namespace {

using enum ElementType;
using F = ir::Function;

std::optional<double> constant_of(const ir::Tensor& tensor) {
  if (!tensor.is_constant() || tensor.elements() != 1) return std::nullopt;
  return numeric::load_as_double(tensor.constant.data(), tensor.type);
}

/// The functions that are one operator of TOSA's, in int32 and in floats alike.
std::optional<Op> operator_of(F function) {
  static const std::map<F, Op> kOperators{
      {F::kAbs, Op::kAbs},
      {F::kCeil, Op::kCeil},
      {F::kFloor, Op::kFloor},
      {F::kCos, Op::kCos},
      {F::kSin, Op::kSin},
      {F::kErf, Op::kErf},
      {F::kExp, Op::kExp},
      {F::kLog, Op::kLog},
      {F::kLogistic, Op::kSigmoid},
      {F::kTanh, Op::kTanh},
      {F::kReciprocal, Op::kReciprocal},
      {F::kRsqrt, Op::kRsqrt},
      {F::kBitwiseNot, Op::kBitwiseNot},
      {F::kSubtract, Op::kSub},
      {F::kMaximum, Op::kMaximum},
      {F::kMinimum, Op::kMinimum},
      {F::kEqual, Op::kEqual},
      {F::kGreater, Op::kGreater},
      {F::kGreaterEqual, Op::kGreaterEqual},
      {F::kAnd, Op::kBitwiseAnd},
      {F::kOr, Op::kBitwiseOr},
      {F::kXor, Op::kBitwiseXor},
      {F::kShiftLeft, Op::kLogicalLeftShift},
      {F::kShiftRight, Op::kArithmeticRightShift},
  };
  const auto found = kOperators.find(function);
  return found == kOperators.end() ? std::nullopt : std::optional(found->second);
}

Value is_negative(Arithmetic& math, const Value& a) {
  return math.binary(Op::kGreater, math.like(a, 0), a);
}

Value square_root(Arithmetic& math, const Value& a) {
  return math.unary(Op::kReciprocal, math.unary(Op::kRsqrt, a));
}

Value divide(Arithmetic& math, const Value& a, const Value& b) {
  return math.multiply(a, math.unary(Op::kReciprocal, b));
}

/// POW leaves a negative base undefined, so the exponents that models use with one are spelt out.
Value power(const Layer& layer, const Value& base) {
  constexpr double kMostFactors = 8;
  Arithmetic& math = layer.math;
  const double exponent = constant_of(layer.node.input(1)).value_or(NAN);
  if (exponent == 0.5) return square_root(math, base);
  const double factors = std::abs(exponent);
  if (factors != std::round(factors) || factors < 1 || factors > kMostFactors)
    return math.binary(Op::kPow, base, layer.input(1));
  Value product = base;
  for (int count = 1; count < factors; ++count) product = math.multiply(product, base);
  return exponent > 0 ? product : math.unary(Op::kReciprocal, product);
}

Value round_to_even(Arithmetic& math, const Value& a) {
  const Value below = math.unary(Op::kFloor, a);
  const Value rest = math.binary(Op::kSub, a, below);
  const Value half = math.multiply(below, 0.5);
  const Value is_odd = math.binary(Op::kGreater, half, math.unary(Op::kFloor, half));
  const Value goes_up = math.select(is_odd, math.binary(Op::kGreaterEqual, rest, 0.5),
                                    math.binary(Op::kGreater, rest, 0.5));
  return math.select(goes_up, math.binary(Op::kAdd, below, 1), below);
}

/// a * (1 + step) / 2, for a step that rises from -1 to 1.
Value gate(Arithmetic& math, const Value& a, const Value& step) {
  const Value half = math.multiply(a, 0.5);
  return math.multiply(half, math.binary(Op::kAdd, step, 1));
}

Value gelu_by_tanh(Arithmetic& math, const Value& a) {
  const Value factor = math.binary(Op::kAdd, math.multiply(math.multiply(a, a), 0.044715), 1);
  const Value argument =
      math.multiply(math.multiply(a, factor), std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  return gate(math, a, math.unary(Op::kTanh, argument));
}

Value softplus(Arithmetic& math, const Value& a) {
  const Value tail = math.unary(Op::kExp, math.multiply(math.unary(Op::kAbs, a), -1));
  const Value excess = math.unary(Op::kLog, math.binary(Op::kAdd, tail, 1));
  return math.binary(Op::kAdd, excess, math.binary(Op::kMaximum, a, 0));
}

Written of_floats(const Layer& layer, F function, const Value& a) {
  Arithmetic& math = layer.math;
  const auto where_negative = [&](const Value& other) {
    return math.select(is_negative(math, a), math.multiply(other, layer.input(1)), a);
  };
  switch (function) {
    case F::kDivide:
      return divide(math, a, layer.input(1));
    case F::kPower:
      return power(layer, a);
    case F::kSqrt:
      return square_root(math, a);
    case F::kRound:
      return round_to_even(math, a);
    case F::kHardSwish:
      return gate(math, a, math.clamp(math.multiply(a, 1.0 / 3), -1, 1));
    case F::kGelu:
      return gate(math, a, math.unary(Op::kErf, math.multiply(a, 1 / std::numbers::sqrt2)));
    case F::kGeluByTanh:
      return gelu_by_tanh(math, a);
    case F::kSwish:
      return math.multiply(a, math.unary(Op::kSigmoid, a));
    case F::kSoftplus:
      return softplus(math, a);
    case F::kLeakyRelu:
      return where_negative(a);
    case F::kElu:
      return where_negative(math.binary(Op::kSub, math.unary(Op::kExp, a), 1));
    case F::kSquaredDifference: {
      const Value difference = math.binary(Op::kSub, a, layer.input(1));
      return math.multiply(difference, difference);
    }
    case F::kTan: {
      const Value sine = math.unary(Op::kSin, a);
      return divide(math, sine, math.unary(Op::kCos, a));
    }
    default:
      return std::nullopt;
  }
}

Written divide_integers(Arithmetic& math, F function, const Value& a, const Value& b) {
  const Value quotient = math.binary(Op::kIntdiv, a, b);
  if (function == F::kDivide) return quotient;
  const Value rest = math.binary(Op::kSub, a, math.multiply(quotient, b));
  if (function == F::kRemainder) return rest;
  const Value is_inexact = math.unary(Op::kLogicalNot, math.binary(Op::kEqual, rest, 0));
  const Value went_up = math.binary(Op::kLogicalAnd, is_inexact,
                                    is_negative(math, math.binary(Op::kBitwiseXor, a, b)));
  if (function == F::kFloorDivide)
    return math.binary(Op::kSub, quotient, math.cast(went_up, kInt32));
  return math.select(went_up, math.binary(Op::kAdd, rest, b), rest);
}

/// Integers arrive and leave as int32.
Written compute(const Layer& layer, const ir::Elementwise& operation) {
  Arithmetic& math = layer.math;
  const ir::Node& node = layer.node;
  const F function = operation.function;
  const bool is_float = numeric::is_float(layer.type());
  const auto operand = [&](size_t i) { return math.widen(layer.input(i), node.input(i).type); };
  const tosa::Attributes attributes{.nan_mode = nan_mode(operation.ignore_nan)};
  const Value a = operand(0);
  if (const std::optional<Op> op = operator_of(function)) {
    if (ir::traits_of(function).operands == 1) return math.unary(*op, a);
    return math.binary(*op, a, operand(1), attributes);
  }
  switch (function) {
    case F::kMultiply: {
      const std::optional<double> shift =
          node.op().inputs.size() < 3 ? 0 : constant_of(node.input(2));
      if (!shift || (is_float && node.output().type != a.type)) return std::nullopt;
      return math.multiply(a, operand(1), static_cast<int>(*shift));
    }
    case F::kClamp: {
      const Value raised = math.binary(Op::kMaximum, a, operand(1), attributes);
      return math.binary(Op::kMinimum, raised, operand(2), attributes);
    }
    case F::kSign: {
      const Value positive = math.select(math.binary(Op::kGreater, a, 0), math.like(a, 1), a);
      return math.select(is_negative(math, a), math.like(a, -1), positive);
    }
    case F::kDivide:
    case F::kFloorDivide:
    case F::kFloorModulo:
    case F::kRemainder:
      if (!is_float) return divide_integers(math, function, a, operand(1));
      break;
    default:
      break;
  }
  return is_float ? of_floats(layer, function, a) : std::nullopt;
}

Value convert_type(const Layer& layer) {
  Arithmetic& math = layer.math;
  const ElementType to = layer.node.output().type;
  if (held_type(to) == held_type(layer.type()) && offset_of(to) == offset_of(layer.type()))
    return layer.input(0);
  Value value = math.widen(layer.input(0), layer.type());
  if (to == kBool) return math.unary(Op::kLogicalNot, math.binary(Op::kEqual, value, 0));
  if (numeric::is_float(to) || !numeric::is_float(value.type)) return math.narrow(value, to);
  if (to == kUint8) value = math.cast(math.clamp(value, 0, UINT8_MAX), kInt32);
  return math.narrow(value, to);
}

/// What TOSA computes without widening.
Written as_held(const Layer& layer, const ir::Elementwise& operation) {
  Arithmetic& math = layer.math;
  const ir::Node& node = layer.node;
  const auto of_bools = [&](Op op) -> Written {
    if (layer.type() != kBool) return std::nullopt;
    const Value a = layer.input(0);
    return op == Op::kLogicalNot ? math.unary(op, a) : math.binary(op, a, layer.input(1));
  };
  switch (operation.function) {
    case F::kConvert:
      return convert_type(layer);
    case F::kLogicalNot:
      return of_bools(Op::kLogicalNot);
    case F::kAnd:
      return of_bools(Op::kLogicalAnd);
    case F::kOr:
      return of_bools(Op::kLogicalOr);
    case F::kXor:
      return of_bools(Op::kLogicalXor);
    case F::kSelect: {
      const std::array operands{layer.input(0), layer.input(1), layer.input(2)};
      return math.select(operands[0], operands[1], operands[2]);
    }
    case F::kNegate:
      if (layer.type() == kUint8) return std::nullopt;
      return math.apply(
          Op::kNegate,
          {layer.input(0), math.reshape(layer.input(1), {1}), math.reshape(layer.input(2), {1})},
          held_type(layer.type()), layer.shape());
    case F::kClamp: {
      const std::optional<double> min = constant_of(node.input(1));
      const std::optional<double> max = constant_of(node.input(2));
      if (!min || !max || !(*min <= *max)) return std::nullopt;
      const int32_t offset = offset_of(layer.type());
      return math.clamp(layer.input(0), *min - offset, *max - offset, operation.ignore_nan);
    }
    default:
      return std::nullopt;
  }
}

}  // namespace

Written write_function(const Layer& layer) {
  if (layer.node.as<ir::Add>() && !numeric::is_8_bit(layer.type())) {
    const Value first = layer.input(0);
    return layer.math.binary(Op::kAdd, first, layer.input(1));
  }
  const auto* operation = layer.node.as<ir::Elementwise>();
  if (!operation) return std::nullopt;
  if (Written result = as_held(layer, *operation)) return result;
  const Written wide = compute(layer, *operation);
  return wide ? Written(layer.math.narrow(*wide, layer.node.output().type)) : std::nullopt;
}

}  // namespace npuforge::convert
