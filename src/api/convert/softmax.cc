#include "api/convert/softmax.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace npuforge::convert {
namespace {

using numeric::multiply_q31;
using numeric::shift_right_rounding;

constexpr int kArgumentFractionBits = 26;
constexpr int kSumFractionBits = 19;

int32_t fixed(double value, int fraction_bits) {
  return static_cast<int32_t>(std::llround(std::ldexp(value, fraction_bits)));
}

/// e^-distance in Q0.31, for a distance in Q5.26: a polynomial about -1/8 for the last quarter, and
/// a factor for each bit of the quarters before it.
int32_t exp_of_negative(int32_t distance) {
  if (distance == 0) return INT32_MAX;
  const int32_t quarters = (distance - 1) >> (kArgumentFractionBits - 2);
  const int32_t rest = distance - (quarters << (kArgumentFractionBits - 2));
  const int32_t x = fixed(1.0 / 8, 31) - (rest << (31 - kArgumentFractionBits));
  const int32_t square = multiply_q31(x, x);
  const int32_t tail =
      shift_right_rounding(multiply_q31(square, square), 2) + multiply_q31(square, x);
  const int32_t terms =
      x + shift_right_rounding(multiply_q31(tail, fixed(1.0 / 3, 31)) + square, 1);
  const int32_t centre = fixed(std::exp(-1.0 / 8), 31);
  int32_t result = centre + multiply_q31(centre, terms);
  for (int bit = 0; quarters >> bit != 0; ++bit) {
    if (quarters >> bit & 1)
      result = multiply_q31(result, fixed(std::exp(-std::ldexp(0.25, bit)), 31));
  }
  return result;
}

/// In Q0.31, by distance from the row's largest value.
std::array<int32_t, 256> exponentials(double step) {
  const auto rescale = numeric::Rescale::from_factor(
      std::ldexp(std::min(step, 16.0), kArgumentFractionBits - 1), numeric::Rounding::kDouble);
  const int left_shift = 32 - rescale.shift;
  const int64_t farthest = (int64_t{31} << kArgumentFractionBits) >> left_shift;
  std::array<int32_t, 256> table{};
  for (int32_t steps = 0; steps <= std::min<int64_t>(farthest, 255); ++steps) {
    table[steps] = exp_of_negative(
        -multiply_q31(-steps << left_shift, static_cast<int32_t>(rescale.multiplier)));
  }
  return table;
}

Value shift_right_to_nearest(Arithmetic& math, const Value& value, const Value& bits) {
  return math.binary(Op::kArithmeticRightShift, value, bits, {.round = true});
}

/// 1 / (2 * half) in Q0.31, for a half in [1/2, 1), by three Newton steps in Q2.29.
Value reciprocal_of_twice(Arithmetic& math, const Value& half) {
  const Value slope = math.multiply(half, math.like(half, fixed(-32.0 / 17, 29)), 31);
  Value estimate = math.binary(Op::kAdd, slope, fixed(48.0 / 17, 29));
  const Value one = math.like(half, fixed(1, 29));
  const Value four = math.like(half, 4);
  for (int newton_step = 0; newton_step < 3; ++newton_step) {
    const Value error = math.binary(Op::kSub, one, math.multiply(half, estimate, 31));
    estimate =
        math.binary(Op::kAdd, estimate, math.multiply(math.multiply(estimate, error, 31), four));
  }
  // Doubles it, saturating.
  const Value room = math.binary(Op::kSub, math.like(half, INT32_MAX), estimate);
  return math.binary(Op::kAdd, estimate, math.binary(Op::kMinimum, estimate, room));
}

}  // namespace

Value softmax_of_floats(Arithmetic& math, const Value& logits, float beta) {
  const size_t axis = logits.shape.size() - 1;
  const Value scaled = beta == 1 ? logits : math.multiply(logits, math.like(logits, beta));
  const Value powers = math.unary(
      Op::kExp, math.binary(Op::kSub, scaled, math.reduce(Op::kReduceMax, scaled, axis)));
  return math.multiply(powers,
                       math.unary(Op::kReciprocal, math.reduce(Op::kReduceSum, powers, axis)));
}

Value softmax_of_bytes(Arithmetic& math, const Value& logits, double step) {
  const size_t axis = logits.shape.size() - 1;
  const Value wide = math.cast(logits, ElementType::kInt32);
  const Value distances = math.binary(Op::kSub, math.reduce(Op::kReduceMax, wide, axis), wide);
  const Value powers =
      math.look_up(ElementType::kInt32, base::bytes_of(exponentials(step)), distances);
  const Value sum = math.reduce(
      Op::kReduceSum,
      shift_right_to_nearest(math, powers, math.like(powers, 31 - kSumFractionBits)), axis);

  const Value zeros = math.unary(Op::kClz, sum);
  const Value half = math.binary(Op::kLogicalLeftShift, sum, math.binary(Op::kSub, zeros, 1));
  const Value shares = math.multiply(powers, reciprocal_of_twice(math, half), 31);

  // The shift to 8 bits depends on the sum, and takes two parts because it can be more than 31.
  constexpr int kFixedShift = 31 - kSumFractionBits - 8;
  const Value rest = math.binary(Op::kSub, math.like(zeros, 31), zeros);
  const Value steps = shift_right_to_nearest(
      math, math.binary(Op::kArithmeticRightShift, shares, kFixedShift), rest);
  return math.rescale(steps, {}, kUnitRescale, {ElementType::kInt8, -128});
}

}  // namespace npuforge::convert
