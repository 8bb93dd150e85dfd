#include "api/convert/softmax.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "targets/reference/softmax.h"

namespace npuforge::convert {
namespace {

constexpr int kSumFractionBits = 19;

int32_t fixed(double value, int fraction_bits) {
  return static_cast<int32_t>(std::llround(std::ldexp(value, fraction_bits)));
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
  const Value scaled = beta == 1 ? logits : math.multiply(logits, beta);
  const Value powers = math.unary(
      Op::kExp, math.binary(Op::kSub, scaled, math.reduce(Op::kReduceMax, scaled, axis)));
  return math.multiply(powers,
                       math.unary(Op::kReciprocal, math.reduce(Op::kReduceSum, powers, axis)));
}

Value softmax_of_bytes(Arithmetic& math, const Value& logits, double step) {
  const size_t axis = logits.shape.size() - 1;
  const Value wide = math.cast(logits, ElementType::kInt32);
  const Value distances = math.binary(Op::kSub, math.reduce(Op::kReduceMax, wide, axis), wide);
  const reference::Softmax plain(logits.type, step);
  const Value powers =
      math.look_up(ElementType::kInt32, base::bytes_of(plain.exponentials()), distances);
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
