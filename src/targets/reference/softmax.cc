#include "targets/reference/softmax.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "numeric/fixed_point.h"

namespace npuforge::reference {
namespace {

using numeric::fixed;
using numeric::multiply_q31;
using numeric::reciprocal;
using numeric::shift_right_rounding;

constexpr int kArgumentFractionBits = 26;
constexpr int kSumFractionBits = 19;

/// e^-distance in Q0.31, for a distance in Q5.26.
int32_t exp_of_negative(int32_t distance) {
  if (distance == 0) return INT32_MAX;
  // distance = quarters / 4 + rest, with the rest in (0, 1/4].
  const int32_t quarters = (distance - 1) >> (kArgumentFractionBits - 2);
  const int32_t rest = distance - (quarters << (kArgumentFractionBits - 2));

  // e^-rest from four Taylor terms about -1/8.
  const int32_t x = fixed(1.0 / 8, 31) - (rest << (31 - kArgumentFractionBits));
  const int32_t square = multiply_q31(x, x);
  const int32_t cube = multiply_q31(square, x);
  const int32_t quarter_fourth = shift_right_rounding(multiply_q31(square, square), 2);
  const int32_t higher_terms =
      shift_right_rounding(multiply_q31(quarter_fourth + cube, fixed(1.0 / 3, 31)) + square, 1);
  const int32_t centre = fixed(std::exp(-1.0 / 8), 31);
  int32_t result = centre + multiply_q31(centre, x + higher_terms);

  for (int bit = 0; quarters >> bit != 0; ++bit) {
    if ((quarters >> bit) % 2 == 0) continue;
    result = multiply_q31(result, fixed(std::exp(-std::ldexp(0.25, bit)), 31));
  }
  return result;
}

}  // namespace

Softmax::Softmax(ElementType type, double step) : type_(type) {
  // From 16 on, only the largest value counts.
  const auto rescale = numeric::Rescale::from_factor(
      std::ldexp(std::min(step, 16.0), kArgumentFractionBits - 1), numeric::Rounding::kDouble);
  const int left_shift = 32 - rescale.shift;
  // Distances that could overflow Q5.26 keep an exponential of zero.
  const int64_t farthest = (int64_t{31} << kArgumentFractionBits) >> left_shift;
  for (int32_t steps = 0; steps <= std::min<int64_t>(farthest, 255); ++steps) {
    exponentials_[steps] = exp_of_negative(
        -multiply_q31(-steps << left_shift, static_cast<int32_t>(rescale.multiplier)));
  }
}

void Softmax::apply(base::ByteView row, uint8_t* output) const {
  int32_t largest = INT32_MIN;
  for (const uint8_t byte : row) largest = std::max(largest, numeric::value_of_byte(byte, type_));
  const auto exponential = [&](uint8_t byte) {
    return exponentials_[largest - numeric::value_of_byte(byte, type_)];
  };

  uint64_t sum = 0;
  for (const uint8_t byte : row)
    sum += shift_right_rounding(exponential(byte), 31 - kSumFractionBits);
  const int whole_bits = 63 - std::countl_zero(sum) - kSumFractionBits;
  const int32_t inverse = reciprocal(static_cast<uint32_t>(sum << std::countl_zero(sum) >> 32));

  for (const uint8_t byte : row) {
    const int32_t steps =
        shift_right_rounding(multiply_q31(inverse, exponential(byte)), whole_bits + 31 - 8);
    *output++ = static_cast<uint8_t>(std::min(steps, 255) + numeric::lowest_8_bit(type_));
  }
}

}  // namespace npuforge::reference
