#include "ir/elementwise.h"

#include <array>

namespace npuforge::ir {
namespace {

using enum Function;
using enum FunctionTraits::Domain;
using enum FunctionTraits::Result;

/// In the order of the enumeration.
constexpr auto kFunctions = std::to_array<FunctionTraits>({
    {kAbs, "ABS", 1, kBoth},
    {kCeil, "CEIL", 1, kFloats},
    {kFloor, "FLOOR", 1, kFloats},
    {kCos, "COS", 1, kFloats},
    {kSin, "SIN", 1, kFloats},
    {kErf, "ERF", 1, kFloats},
    {kExp, "EXP", 1, kFloats},
    {kLog, "LOG", 1, kFloats},
    {kLogistic, "LOGISTIC", 1, kFloats},
    {kTanh, "TANH", 1, kFloats},
    {kReciprocal, "RECIPROCAL", 1, kFloats},
    {kRsqrt, "RSQRT", 1, kFloats},
    {kBitwiseNot, "BITWISE_NOT", 1, kIntegers},
    {kLogicalNot, "LOGICAL_NOT", 1, kIntegers},
    {kCountLeadingZeros, "CLZ", 1, kIntegers},
    {kSubtract, "SUB", 2, kBoth},
    {kDivide, "DIV", 2, kBoth},
    {kPower, "POW", 2, kFloats},
    {kMaximum, "MAXIMUM", 2, kBoth},
    {kMinimum, "MINIMUM", 2, kBoth},
    {kEqual, "EQUAL", 2, kBoth, kBool},
    {kGreater, "GREATER", 2, kBoth, kBool},
    {kGreaterEqual, "GREATER_EQUAL", 2, kBoth, kBool},
    {kAnd, "AND", 2, kIntegers},
    {kOr, "OR", 2, kIntegers},
    {kXor, "XOR", 2, kIntegers},
    {kShiftLeft, "LEFT_SHIFT", 2, kIntegers},
    {kShiftRightLogical, "LOGICAL_RIGHT_SHIFT", 2, kIntegers},
    {kShiftRight, "RIGHT_SHIFT", 2, kIntegers},
    {kShiftRightRounding, "ROUNDING_RIGHT_SHIFT", 2, kIntegers},
    {kConvert, "CONVERT", 1, kBoth, kAnyType},
    {kNegate, "NEGATE", 1, kBoth, kSameType, 2},
    {kClamp, "CLAMP", 1, kBoth, kSameType, 2},
    {kMultiply, "MUL", 2, kBoth, kAnyType, 1},
    {kSelect, "SELECT", 3, kBoth},
    {kSqrt, "SQRT", 1, kFloats},
    {kRound, "ROUND", 1, kFloats},
    {kHardSwish, "HARD_SWISH", 1, kFloats},
    {kGelu, "GELU", 1, kFloats},
    {kGeluByTanh, "GELU_BY_TANH", 1, kFloats},
    {kLeakyRelu, "LEAKY_RELU", 2, kFloats},
    {kSquaredDifference, "SQUARED_DIFFERENCE", 2, kFloats},
    {kFloorDivide, "FLOOR_DIV", 2, kBoth},
    {kFloorModulo, "FLOOR_MOD", 2, kBoth},
    {kSwish, "SWISH", 1, kFloats},
    {kSoftplus, "SOFTPLUS", 1, kFloats},
    {kElu, "ELU", 2, kFloats},
    {kSign, "SIGN", 1, kBoth},
    {kTan, "TAN", 1, kFloats},
    {kAtan, "ATAN", 1, kFloats},
    {kRemainder, "REMAINDER", 2, kBoth},
});

}  // namespace

std::span<const FunctionTraits> functions() { return kFunctions; }

const FunctionTraits& traits_of(Function function) {
  return kFunctions.at(static_cast<size_t>(function));
}

}  // namespace npuforge::ir
