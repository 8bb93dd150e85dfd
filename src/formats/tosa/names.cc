#include "formats/tosa/names.h"

#include <algorithm>
#include <iterator>

#include "base/error.h"

namespace npuforge::tosa {
namespace {

/// By number. Those after CONST_SHAPE are the 1.1 draft's.
// clang-format off
constexpr std::string_view kOpNames[] = {
    "UNKNOWN", "ARGMAX", "AVG_POOL2D", "CONV2D", "CONV3D", "DEPTHWISE_CONV2D", "FFT2D", "MATMUL",
    "MAX_POOL2D", "RFFT2D", "TRANSPOSE_CONV2D", "CLAMP", "ERF", "SIGMOID", "TANH", "ADD",
    "ARITHMETIC_RIGHT_SHIFT", "BITWISE_AND", "BITWISE_OR", "BITWISE_XOR", "INTDIV", "LOGICAL_AND",
    "LOGICAL_LEFT_SHIFT", "LOGICAL_RIGHT_SHIFT", "LOGICAL_OR", "LOGICAL_XOR", "MAXIMUM", "MINIMUM",
    "MUL", "POW", "SUB", "TABLE", "ABS", "BITWISE_NOT", "CEIL", "CLZ", "COS", "EXP", "FLOOR", "LOG",
    "LOGICAL_NOT", "NEGATE", "RECIPROCAL", "RSQRT", "SIN", "SELECT", "EQUAL", "GREATER",
    "GREATER_EQUAL", "REDUCE_ALL", "REDUCE_ANY", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PRODUCT",
    "REDUCE_SUM", "CONCAT", "PAD", "RESHAPE", "REVERSE", "SLICE", "TILE", "TRANSPOSE", "GATHER",
    "SCATTER", "RESIZE", "CAST", "RESCALE", "CONST", "IDENTITY", "CUSTOM", "COND_IF", "WHILE_LOOP",
    "VARIABLE", "VARIABLE_WRITE", "VARIABLE_READ", "CONST_SHAPE", "MATMUL_T_BLOCK_SCALED",
    "CAST_FROM_BLOCK_SCALED", "CAST_TO_BLOCK_SCALED", "DIM", "CONCAT_SHAPE", "ADD_SHAPE",
    "SUB_SHAPE", "MUL_SHAPE", "SLICE_SHAPE", "EXP2_SHAPE", "LOG2_CEIL_SHAPE", "LOG2_FLOOR_SHAPE",
    "MAX_SHAPE", "MIN_SHAPE", "MOD_SHAPE", "DIV_CEIL_SHAPE", "DIV_FLOOR_SHAPE",
    "ASSERT_EQUAL_SHAPE", "CONV2D_BLOCK_SCALED", "MAX_POOL2D_ADAPTIVE", "AVG_POOL2D_ADAPTIVE",
    "RESHAPE_BLOCK_SCALED", "ROW_GATHER_BLOCK_SCALED", "ROW_GATHER", "MATMUL_T", "ARGMIN",
};
// clang-format on

/// By number, from 1.
constexpr ElementType kTypes[] = {
    ElementType::kBool,     ElementType::kInt4,  ElementType::kInt8,       ElementType::kInt16,
    ElementType::kInt32,    ElementType::kInt48, ElementType::kFloat32,    ElementType::kFloat16,
    ElementType::kBfloat16, ElementType::kInt64, ElementType::kFloat8E4m3, ElementType::kFloat8E5m2,
};

/// Their numbers follow.
constexpr std::string_view kDraftTypeNames[] = {"FP6E2M3",  "FP6E3M2", "FP4E2M1",
                                                "FP8UE8M0", "INT64",   "MXINT8"};

}  // namespace

std::string_view name_of(Op op) {
  const auto number = static_cast<uint32_t>(op);
  return kOpNames[number < std::size(kOpNames) ? number : 0];
}

Op op_numbered(uint32_t number) {
  const auto op = static_cast<Op>(number);
  if (op > Op::kConstShape && number < std::size(kOpNames))
    reject_draft_feature(fmt::format("the operator {}", name_of(op)));
  return op;
}

std::optional<ElementType> type_numbered(uint32_t number) {
  if (number == 0) return std::nullopt;
  if (number <= std::size(kTypes)) return kTypes[number - 1];
  if (const size_t index = number - 1 - std::size(kTypes); index < std::size(kDraftTypeNames))
    reject_draft_feature(fmt::format("the type {}", kDraftTypeNames[index]));
  return std::nullopt;
}

uint32_t number_of(ElementType type) {
  const auto number = static_cast<uint32_t>(std::ranges::find(kTypes, type) - kTypes) + 1;
  if (number > std::size(kTypes) || number == kShapeTypeNumber)
    base::reject("TOSA 1.0 has no tensors of {}", numeric::traits_of(type).name);
  return number;
}

void reject_draft_feature(std::string_view feature) {
  base::reject("{} exists only in the draft of TOSA 1.1; export the model for TOSA 1.0", feature);
}

}  // namespace npuforge::tosa
