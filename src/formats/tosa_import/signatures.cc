#include "formats/tosa_import/signatures.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/error.h"

namespace npuforge::tosa {
namespace {

using TypeSet = uint32_t;

constexpr TypeSet only(ElementType type) { return TypeSet{1} << static_cast<int>(type); }

constexpr TypeSet kBool = only(ElementType::kBool);
constexpr TypeSet kI4 = only(ElementType::kInt4);
constexpr TypeSet kI8 = only(ElementType::kInt8);
constexpr TypeSet kI16 = only(ElementType::kInt16);
constexpr TypeSet kI32 = only(ElementType::kInt32);
constexpr TypeSet kI48 = only(ElementType::kInt48);
constexpr TypeSet kE4m3 = only(ElementType::kFloat8E4m3);
constexpr TypeSet kE5m2 = only(ElementType::kFloat8E5m2);
constexpr TypeSet kF16 = only(ElementType::kFloat16);
constexpr TypeSet kBf16 = only(ElementType::kBfloat16);
constexpr TypeSet kF32 = only(ElementType::kFloat32);
constexpr TypeSet kIntegers = kI8 | kI16 | kI32;
constexpr TypeSet kFloats = kF16 | kBf16 | kF32;
constexpr TypeSet kF8 = kE4m3 | kE5m2;
constexpr TypeSet kNumbers = kIntegers | kFloats | kF8;

/// What the type letters a, b, c and d may stand for together. d is also the accumulator's type.
using Row = std::array<TypeSet, 4>;

/// Each operand is a rank and a type letter. For the rank, '*' is any and '+' any but 0. The letter
/// 's' is a shape and no tensor. "..." repeats the operand before it any number of times.
struct Signature {
  std::string_view inputs;
  std::string_view outputs;
  std::vector<Row> rows;
  bool accumulates = false;
};

Signature convolution(std::string_view inputs, std::string_view outputs) {
  return {inputs,
          outputs,
          {{kI8, kI8 | kI4, kI32, kI32},
           {kI16, kI8, kI48, kI48},
           {kE4m3, kE4m3, kF16, kF16},
           {kE5m2, kE5m2, kF16, kF16},
           {kF16, kF16, kF16, kF16 | kF32},
           {kBf16, kBf16, kBf16, kF32},
           {kF32, kF32, kF32, kF32}},
          true};
}

Signature signature_of(Op op) {
  const auto unary = [](TypeSet types) { return Signature{"*a", "*a", {{types}}}; };
  const auto binary = [](TypeSet types) { return Signature{"*a*a", "*a", {{types}}}; };
  const auto reduction = [](TypeSet types) { return Signature{"+a", "+a", {{types}}}; };
  const auto movement = [](std::string_view inputs) {
    return Signature{inputs, "*a", {{kBool | kNumbers}}};
  };
  // clang-format off
  switch (op) {
    using enum Op;
    case kArgmax: return {"+a", "*b", {{kNumbers & ~kI32, kI32}}};
    case kAvgPool2d:
      return {"4a1a1a", "4a", {{kI8 | kI16, 0, 0, kI32}, {kF8 | kF16, 0, 0, kF16}, {kFloats, 0, 0, kF32}}, true};
    case kMaxPool2d: return {"4a", "4a", {{kNumbers & ~kI32}}};
    case kConv2d: case kDepthwiseConv2d: case kTransposeConv2d: return convolution("4a4b1c1a1b", "4c");
    case kConv3d: return convolution("5a5b1c1a1b", "5c");
    case kMatmul:
      return {"3a3a1a1a", "3b", {{kI8, kI32}, {kI16, kI48}, {kF8 | kF16, kF16}, {kFloats, kF32}}};
    case kFft2d: return {"3a3a", "3a3a", {{kF32}}};
    case kRfft2d: return {"3a", "3a3a", {{kF32}}};
    case kClamp: return unary(kI8 | kI16 | kFloats);
    case kErf: case kSigmoid: case kTanh: case kCeil: case kCos: case kExp: case kFloor: case kLog:
    case kReciprocal: case kRsqrt: case kSin: return unary(kFloats);
    case kAbs: return unary(kI32 | kFloats);
    case kBitwiseNot: return unary(kIntegers);
    case kClz: return unary(kI32);
    case kLogicalNot: return unary(kBool);
    case kNegate: return {"*a1a1a", "*a", {{kIntegers | kFloats}}};
    case kAdd: case kSub: case kMaximum: case kMinimum: return binary(kI32 | kFloats);
    case kArithmeticRightShift: case kBitwiseAnd: case kBitwiseOr: case kBitwiseXor:
    case kLogicalLeftShift: case kLogicalRightShift: return binary(kIntegers);
    case kIntdiv: return binary(kI32);
    case kLogicalAnd: case kLogicalOr: case kLogicalXor: return binary(kBool);
    case kPow: return binary(kFloats);
    case kMul:
      return {"*a*a1c", "*b", {{kIntegers, kI32, kI8}, {kF16, kF16, kI8}, {kBf16, kBf16, kI8}, {kF32, kF32, kI8}}};
    case kTable: return {"*a1a", "*b", {{kI8, kI8}, {kI16, kI32}}};
    case kSelect: return {"*b*a*a", "*a", {{kBool | kIntegers | kFloats, kBool}}};
    case kEqual: case kGreater: case kGreaterEqual: return {"*a*a", "*b", {{kI32 | kFloats, kBool}}};
    case kReduceAll: case kReduceAny: return reduction(kBool);
    case kReduceMax: case kReduceMin: return reduction(kIntegers | kFloats);
    case kReduceProduct: return reduction(kFloats);
    case kReduceSum: return reduction(kI32 | kFloats);
    case kConcat: return movement("+a+a...");
    case kPad: return movement("+a1s1a");
    case kReshape: return movement("*a1s");
    case kReverse: case kTranspose: return movement("+a");
    case kSlice: return movement("+a1s1s");
    case kTile: return movement("+a1s");
    case kGather: return {"3a2b", "3a", {{kNumbers, kI32}}};
    case kScatter: return {"3a2b3a", "3a", {{kNumbers, kI32}}};
    case kResize:
      return {"4a1s1s1s", "4b", {{kI8, kI8 | kI32}, {kI16, kI16 | kI48}, {kF16, kF16}, {kBf16, kBf16}, {kF32, kF32}}};
    case kCast:
      return {"*a", "*b", {{kBool, kIntegers}, {kIntegers, kBool | kFloats}, {kI8, kI16 | kI32},
                           {kI16, kI8 | kI32}, {kI32, kI8 | kI16}, {kFloats, kIntegers | kF8},
                           {kF8, kFloats}, {kF32, kF16 | kBf16}, {kF16 | kBf16, kF32}}};
    case kRescale: return {"*a1c1d1a1b", "*b", {{kIntegers | kI48, kIntegers, kI16 | kI32, kI8}}};
    case kConst: return {"", "*a", {{kBool | kI4 | kI48 | kNumbers}}};
    case kIdentity: case kVariableRead: case kVariableWrite: return unary(kBool | kI4 | kI48 | kNumbers);
    case kConstShape: return {"", "1s", {{}}};
    case kCustom: case kCondIf: case kWhileLoop: case kVariable: return {"*?...", "*?...", {{}}};
  }
  // clang-format on
  base::reject("there is no operator with the number {}", static_cast<uint32_t>(op));
}

/// The type that each letter stands for, if an operand has it.
using Binding = std::array<std::optional<ElementType>, 4>;

void bind_operand(const Value& value, char rank, char letter, Binding& binding) {
  const size_t actual = value.shape.size();
  if (rank == '+' ? actual == 0 : rank != '*' && actual != static_cast<size_t>(rank - '0'))
    base::reject("'{}' cannot have {} dimensions here", base::printable(value.name), actual);
  if (value.is_shape != (letter == 's'))
    base::reject("'{}' must be a {}", base::printable(value.name),
                 value.is_shape ? "tensor" : "shape");
  if (letter == 's' || letter == '?') return;
  std::optional<ElementType>& type = binding.at(letter - 'a');
  if (type && type != value.type) {
    base::reject("'{}' is {}, but {} is needed here", base::printable(value.name),
                 name_of(value.type), name_of(*type));
  }
  type = value.type;
}

void bind_operands(std::span<const Value* const> values, std::string_view operands,
                   std::string_view what, Binding& binding) {
  const bool repeats = operands.ends_with("...");
  const size_t listed = (operands.size() - (repeats ? 3 : 0)) / 2;
  if (repeats ? values.size() + 1 < listed : values.size() != listed)
    base::reject("it cannot have {} {}", values.size(), what);
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t place = 2 * std::min(i, listed - 1);
    bind_operand(*values[i], operands[place], operands[place + 1], binding);
  }
}

}  // namespace

void check_signature(const Call& call, bool is_later_version) {
  const Signature signature = signature_of(call.op.op);
  if (call.op.lacks_attributes) base::reject("it lacks its attributes");
  Binding binding;
  bind_operands(call.inputs, signature.inputs, "inputs", binding);
  bind_operands(call.outputs, signature.outputs, "outputs", binding);
  if (signature.accumulates) {
    binding[3] = call.op.attributes.acc_type;
    if (!binding[3]) base::reject("it has no acc_type");
  }
  const auto allows = [](TypeSet set, std::optional<ElementType> type) {
    return !type || (set & only(*type)) != 0;
  };
  for (const Row& row : signature.rows) {
    if (std::ranges::equal(row, binding, allows)) return;
  }
  std::string types;
  for (const std::optional<ElementType>& type : binding) {
    if (type) types += fmt::format("{}{}", types.empty() ? "" : ", ", name_of(*type));
  }
  if (is_later_version)
    base::fail(
        "TOSA 1.0 does not have it for the types {}, and what the 1.1 draft adds is not supported",
        types);
  base::reject("TOSA 1.0 does not have it for the types {}", types);
}

}  // namespace npuforge::tosa
