// Operations whose every result depends on one element of each operand.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace npuforge::ir {

enum class Function : uint8_t {
  // clang-format off
  kAbs, kCeil, kFloor, kCos, kSin, kErf, kExp, kLog, kLogistic, kTanh, kReciprocal, kRsqrt,
  kBitwiseNot, kLogicalNot, kCountLeadingZeros,
  kSubtract, kDivide, kPower, kMaximum, kMinimum, kEqual, kGreater, kGreaterEqual,
  kAnd, kOr, kXor, kShiftLeft, kShiftRightLogical, kShiftRight, kShiftRightRounding,
  // clang-format on
  /// Keeps the stored value: floats round to nearest and saturate into integers, integers wrap.
  kConvert,
  kNegate,    ///< parameters: the zero points of input and output
  kClamp,     ///< parameters: the lowest and the highest result
  kMultiply,  ///< optional parameter, for int32: a right shift that rounds. Without one it wraps
  kSelect,    ///< operands: a bool, the value if it is true, the value if not
  kSqrt,
  kRound,  ///< ties to even
  kHardSwish,
  kGelu,
  kGeluByTanh,
  kLeakyRelu,  ///< operands: the value, and its factor if it is negative
  kSquaredDifference,
  kFloorDivide,
  kFloorModulo,
  kSwish,     ///< the value times its logistic function
  kSoftplus,  ///< log(1 + e^value)
  kElu,       ///< operands: the value, and the factor of e^value - 1 if it is negative
  kSign,
  kTan,
  kAtan,
  kRemainder,  ///< of a division that rounds toward zero
};

struct FunctionTraits {
  enum class Domain : uint8_t { kFloats, kIntegers, kBoth };
  enum class Result : uint8_t { kSameType, kBool, kAnyType };

  Function function;
  std::string_view name;  ///< stored in users' files
  int operands;           ///< which broadcast
  Domain domain;
  Result result = Result::kSameType;
  int parameters = 0;  ///< inputs of one element, after the operands
};

std::span<const FunctionTraits> functions();
const FunctionTraits& traits_of(Function function);

/// Its name is that of its function. Integers have at most 32 bits.
struct Elementwise {
  Function function = Function::kAbs;
  bool ignore_nan = false;  ///< maximum, minimum and clamp prefer a number to a NaN
  /// A power of a negative or infinite number, or 0 to the power of 0 or less, is a fault.
  bool positive_base = false;

  void attributes(auto& visit) {
    if (function == Function::kPower) visit("positive_base", positive_base);
    if (function == Function::kMaximum || function == Function::kMinimum ||
        function == Function::kClamp) {
      visit("ignore_nan", ignore_nan);
    }
  }
};

/// Inputs: values and a table. int8 values pick one of 256 entries; int16 values interpolate
/// between 513, which gives an int32 with 7 more bits.
struct Lookup {
  static constexpr std::string_view kName = "TABLE";
  void attributes(auto& /*visit*/) {}
};

/// Any function of an 8-bit or int16 value. Inputs: values, and a table of the output's type with
/// an entry for each value of theirs, in the order of its bits read as an unsigned number.
struct Map {
  static constexpr std::string_view kName = "MAP";
  void attributes(auto& /*visit*/) {}
};

/// (value - zero point) * multiplier / 2^shift + zero point, clamped to the output's type. Inputs:
/// values, int32 or int16 multipliers, int8 shifts, and the zero points of input and output. There
/// is one multiplier and shift, or one for each index of the last dimension.
struct Rescale {
  static constexpr std::string_view kName = "RESCALE";
  /// Stored by number: only append.
  enum class Rounding : uint8_t {
    kSingle,  ///< ties toward plus infinity
    kDouble,  ///< past a shift of 31, the product first moves 2^30 away from zero
    /// The ends of what an implementation that multiplies in float32 may give.
    kLowestInexact,
    kHighestInexact,
  };
  Rounding rounding = Rounding::kSingle;
  /// The bits of the tensor and of its zero point are read as an unsigned number.
  bool input_unsigned = false;
  bool output_unsigned = false;

  void attributes(auto& visit) {
    visit("rounding", rounding);
    visit("input_unsigned", input_unsigned);
    visit("output_unsigned", output_unsigned);
  }
};

}  // namespace npuforge::ir
