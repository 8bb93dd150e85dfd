#include "formats/tosa/old_numbers.h"

#include <iterator>

namespace npuforge::tosa {
namespace {

/// Operators that kept their order: old numbers from `number` stand for `first` to `last`.
struct Run {
  uint32_t number;
  Op first;
  Op last;
};

using enum Op;

constexpr Run kRuns[] = {
    {1, kArgmax, kDepthwiseConv2d},
    {7, kMatmul, kMaxPool2d},
    {9, kTransposeConv2d, kClamp},
    {12, kSigmoid, kClz},
    {35, kExp, kRsqrt},
    {42, kSelect, kGreaterEqual},
    {46, kReduceAny, kReduceAny},
    {47, kReduceAll, kReduceAll},
    {48, kReduceMax, kWhileLoop},
    {69, kFft2d, kFft2d},
    {70, kRfft2d, kRfft2d},
    {71, kErf, kErf},
    {73, kConstShape, kConstShape},
    {79, kCos, kCos},
    {80, kSin, kSin},
};

/// By number, from 1.
constexpr ElementType kTypes[] = {
    ElementType::kBool,       ElementType::kUint8,      ElementType::kInt4,
    ElementType::kInt8,       ElementType::kInt16,      ElementType::kInt32,
    ElementType::kInt48,      ElementType::kFloat32,    ElementType::kUint16,
    ElementType::kFloat16,    ElementType::kBfloat16,   ElementType::kInt64,
    ElementType::kFloat8E4m3, ElementType::kFloat8E5m2,
};

constexpr uint8_t kAxisTag = 5;
constexpr uint8_t kDroppedTables = 3;  // they followed kAxisTag

uint8_t early_tag_of(uint32_t number) {
  if (RemovedOp{number} == RemovedOp::kFullyConnected) return 19;
  if (RemovedOp{number} == RemovedOp::kDim) return kAxisTag;
  // clang-format off
  switch (old_op_numbered(number).value_or(kIdentity)) {
    case kAvgPool2d: case kMaxPool2d: return 1;
    case kConv2d: case kConv3d: case kDepthwiseConv2d: return 2;
    case kTransposeConv2d: return 3;
    case kPad: return 4;
    case kArgmax: case kConcat: case kReverse: case kReduceAll: case kReduceAny: case kReduceMax:
    case kReduceMin: case kReduceProduct: case kReduceSum: return kAxisTag;
    case kReshape: return 6;
    case kSlice: return 7;
    case kTile: return 8;
    case kResize: return 9;
    case kClamp: return 10;
    case kRescale: return 11;
    case kMul: return 12;
    case kArithmeticRightShift: return 13;
    case kCondIf: return 14;
    case kWhileLoop: return 15;
    case kTranspose: return 16;
    case kTable: return 17;
    case kMatmul: return 18;
    case kNegate: return 20;
    case kCustom: return 21;
    case kFft2d: return 22;
    case kRfft2d: return 23;
    default: return 0;
  }
  // clang-format on
}

}  // namespace

std::optional<Op> old_op_numbered(uint32_t number) {
  for (const Run& run : kRuns) {
    const auto first = static_cast<uint32_t>(run.first);
    if (number >= run.number && number - run.number <= static_cast<uint32_t>(run.last) - first)
      return Op{first + (number - run.number)};
  }
  return std::nullopt;
}

std::optional<ElementType> old_type_numbered(uint32_t number) {
  if (number == 0 || number > std::size(kTypes)) return std::nullopt;
  return kTypes[number - 1];
}

OldTags old_tags_of(uint32_t number) {
  const uint8_t early = early_tag_of(number);
  if (early <= kAxisTag) return {early, early};
  if (early <= kAxisTag + kDroppedTables) return {early, 0};
  return {early, static_cast<uint8_t>(early - kDroppedTables)};
}

}  // namespace npuforge::tosa
