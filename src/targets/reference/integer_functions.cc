// With operands of at most 32 bits no step here overflows; those of 64 have steps of their own.
// Storing keeps a result's low bytes.
#include <algorithm>
#include <bit>

#include "targets/reference/functions.h"

namespace npuforge::reference {
namespace {

using Integers = Evaluation<int64_t>;

/// Whether the chunk's values of one operand lie in a range whose length is a power of two.
bool all_inside(const Integers& chunk, size_t operand, numeric::IntegerRange range) {
  uint64_t bits = 0;
  for (size_t i = 0; i < chunk.count; ++i)
    bits |= static_cast<uint64_t>(chunk.operands[operand][i]) - range.lowest;
  return (bits & ~(static_cast<uint64_t>(range.highest) - range.lowest)) == 0;
}

void map_exactly(Integers& chunk, const auto& function) {
  chunk.map(function);
  chunk.faults.undefined_unless(all_inside(chunk, 0, numeric::range_of(chunk.output_type)),
                                "a result overflows its type");
}

int64_t shift_right_rounding(int64_t value, int64_t shift) {
  return shift == 0 ? value : (value >> shift) + ((value >> (shift - 1)) & 1);
}

void map_shift(Integers& chunk, const auto& shift) {
  const int64_t most = static_cast<int64_t>(8 * size_of(chunk.input_type)) - 1;
  chunk.faults.undefined_unless(all_inside(chunk, 1, {0, most}),
                                "a shift is negative or not below the type's width");
  chunk.map([=](int64_t a, int64_t b) { return shift(a, b & most); });
}

void multiply(Integers& chunk) {
  const int64_t shift = chunk.parameters[0];
  if (shift == 0) return chunk.map([](int64_t a, int64_t b) { return a * b; });
  map_exactly(chunk, [=](int64_t a, int64_t b) { return shift_right_rounding(a * b, shift); });
}

int64_t floor_divide(int64_t a, int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

void divide(Integers& chunk, int64_t (*function)(int64_t, int64_t)) {
  map_exactly(chunk, [&](int64_t a, int64_t b) {
    chunk.faults.undefined_unless(b != 0, "it divides by zero");
    return b == 0 ? 0 : function(a, b);
  });
}

void negate(Integers& chunk) {
  if (size_of(chunk.input_type) == 4) return map_exactly(chunk, [](int64_t a) { return -a; });
  chunk.map([sum = chunk.parameters[0] + chunk.parameters[1],
             range = numeric::range_of(chunk.output_type)](int64_t a) {
    return std::clamp(sum - a, range.lowest, range.highest);
  });
}

/// `step(a, b, &result)` says whether it overflowed.
void map_checked(Integers& chunk, const auto& step) {
  bool overflows = false;
  chunk.map([&](int64_t a, int64_t b) {
    int64_t result = 0;
    overflows |= step(a, b, &result);
    return result;
  });
  chunk.faults.undefined_unless(!overflows, "a result overflows its type");
}

/// False for a function that is the same at every width.
bool evaluate_in_64_bits(ir::Function function, Integers& chunk) {
  using enum ir::Function;
  const auto subtract = [](int64_t a, int64_t b, int64_t* result) {
    return __builtin_sub_overflow(a, b, result);
  };
  if (function == kSubtract) {
    map_checked(chunk, subtract);
  } else if (function == kMultiply) {
    chunk.map([](uint64_t a, uint64_t b) { return static_cast<int64_t>(a * b); });
  } else if (function == kAbs || function == kNegate) {
    std::fill_n(chunk.operands[1].begin(), chunk.count, 0);
    map_checked(chunk, [&](int64_t a, int64_t zero, int64_t* result) {
      return function == kAbs && a > 0 ? subtract(a, zero, result) : subtract(zero, a, result);
    });
  } else if (function == kDivide || function == kFloorDivide || function == kFloorModulo) {
    map_checked(chunk, [&](int64_t a, int64_t b, int64_t* result) {
      chunk.faults.undefined_unless(b != 0, "it divides by zero");
      if (b == 0 || (b == -1 && function == kFloorModulo)) return false;
      if (b == -1) return subtract(0, a, result);
      const int64_t quotient = function == kDivide ? a / b : floor_divide(a, b);
      *result = function == kFloorModulo ? a % b + (quotient == a / b ? 0 : b) : quotient;
      return false;
    });
  } else {
    return false;
  }
  return true;
}

}  // namespace

void add(Integers& chunk) {
  if (chunk.input_type == ElementType::kInt64) {
    return map_checked(chunk, [](int64_t a, int64_t b, int64_t* sum) {
      return __builtin_add_overflow(a, b, sum);
    });
  }
  map_exactly(chunk, [](int64_t a, int64_t b) { return a + b; });
}

void evaluate(const ir::Elementwise& operation, Integers& chunk) {
  if (chunk.input_type == ElementType::kInt64 && evaluate_in_64_bits(operation.function, chunk))
    return;
  const auto unsigned_bits =
      static_cast<int64_t>(UINT64_MAX >> (64 - 8 * size_of(chunk.input_type)));
  // clang-format off
  switch (operation.function) {
    using enum ir::Function;
    case kAbs: return map_exactly(chunk, [](int64_t a) { return std::abs(a); });
    case kSubtract: return map_exactly(chunk, [](int64_t a, int64_t b) { return a - b; });
    case kMultiply: return multiply(chunk);
    case kDivide: return divide(chunk, [](int64_t a, int64_t b) { return a / b; });
    case kFloorDivide: return divide(chunk, floor_divide);
    case kFloorModulo: return divide(chunk, [](int64_t a, int64_t b) { return a - b * floor_divide(a, b); });
    case kRemainder: return divide(chunk, [](int64_t a, int64_t b) { return b == -1 ? 0 : a % b; });
    case kSign: return chunk.map([](int64_t a) { return std::clamp<int64_t>(a, -1, 1); });
    case kNegate: return negate(chunk);
    case kBitwiseNot: return chunk.map([](int64_t a) { return ~a; });
    case kLogicalNot: return chunk.map([](int64_t a) { return a == 0; });
    case kCountLeadingZeros: return chunk.map([](int64_t a) { return std::countl_zero<uint32_t>(a); });
    case kAnd: return chunk.map([](int64_t a, int64_t b) { return a & b; });
    case kOr: return chunk.map([](int64_t a, int64_t b) { return a | b; });
    case kXor: return chunk.map([](int64_t a, int64_t b) { return a ^ b; });
    case kShiftLeft: return map_shift(chunk, [](int64_t a, int64_t b) { return a << b; });
    case kShiftRight: return map_shift(chunk, [](int64_t a, int64_t b) { return a >> b; });
    case kShiftRightRounding: return map_shift(chunk, shift_right_rounding);
    case kShiftRightLogical:
      return map_shift(chunk, [=](int64_t a, int64_t b) { return (a & unsigned_bits) >> b; });
    case kConvert:
      if (chunk.output_type == ElementType::kBool) chunk.map([](int64_t a) { return a != 0; });
      return;
    default: chunk.map_common(operation);
  }
  // clang-format on
}

}  // namespace npuforge::reference
