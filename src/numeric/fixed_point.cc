#include "numeric/fixed_point.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace npuforge::numeric {

int32_t fixed(double value, int fraction_bits) {
  return static_cast<int32_t>(std::llround(std::ldexp(value, fraction_bits)));
}

int32_t reciprocal(uint32_t value) {
  const auto half = static_cast<int32_t>(value / 2);
  // Estimates are in Q2.29.
  int32_t estimate = fixed(48.0 / 17, 29) + multiply_q31(half, fixed(-32.0 / 17, 29));
  for (int newton_step = 0; newton_step < 3; ++newton_step) {
    const int32_t error = fixed(1, 29) - multiply_q31(half, estimate);
    estimate += multiply_q31(estimate, error) * 4;
  }
  return saturate_to_int32(int64_t{estimate} * 2);
}

Rescale reciprocal_root(int32_t value) {
  if (value < 2) return {INT32_MAX, 31, Rounding::kDouble};
  // Powers of 4 bring the value to [2^27, 2^29), which is then read as [1/4, 1) in Q3.28.
  const int quarterings = (static_cast<int>(std::bit_width<uint32_t>(value)) - 28) >> 1;
  const int32_t scaled = quarterings > 0 ? value >> 2 * quarterings : value << -2 * quarterings;
  const int32_t half = shift_right_rounding(scaled >> 1, 1);

  constexpr int32_t kOne = 1 << 28;
  int32_t estimate = kOne;
  for (int newton_step = 0; newton_step < 5; ++newton_step) {
    const int32_t cube =
        saturate_to_int32(int64_t{multiply_q31(multiply_q31(estimate, estimate), estimate)} * 64);
    estimate = saturate_to_int32(
        (int64_t{multiply_q31(kOne / 2 * 3, estimate)} - multiply_q31(half, cube)) * 8);
  }
  const int64_t multiplier = multiply_q31(estimate, fixed(std::sqrt(0.5), 31));
  const int shift = 11 + quarterings;
  return {multiplier << std::max(-shift, 0), 31 + std::max(shift, 0), Rounding::kDouble};
}

template <typename Real>
InterpolatedTable::InterpolatedTable(Steps<Real> input, Steps<Real> output,
                                     const std::function<Real(Real)>& function) {
  const auto real = [](Steps<Real> steps, int32_t stored) {
    return steps.scale * static_cast<Real>(stored - steps.zero_point);
  };
  const Real first = real(input, INT16_MIN);
  const Real last = real(input, INT16_MAX);
  const Real width = (last - first) / kPieces;
  const Real gain = 65536 / (real(output, INT16_MAX) - real(output, INT16_MIN));
  const auto height = [&](Real x) { return function(x) * gain; };
  const auto saturate = [](Real y) {
    return static_cast<int16_t>(std::max<Real>(INT16_MIN, std::min<Real>(INT16_MAX, y)));
  };
  for (int piece = 0; piece < kPieces; ++piece) {
    const Real start = first + static_cast<Real>(piece) * width;
    const Real corner = std::round(height(start));
    // The corner takes over half of the error in the piece's middle.
    const Real chord =
        std::round((height(first + static_cast<Real>(piece + 1) * width) + corner) / 2);
    corners_[piece] =
        saturate(corner - std::round((chord - std::round(height(start + width / 2))) / 2));
  }
  corners_[kPieces] = saturate(std::round(height(last)));
}

template InterpolatedTable::InterpolatedTable(Steps<float>, Steps<float>,
                                              const std::function<float(float)>&);
template InterpolatedTable::InterpolatedTable(Steps<double>, Steps<double>,
                                              const std::function<double(double)>&);

int32_t InterpolatedTable::at(int64_t value) const {
  const auto place =
      static_cast<int32_t>(std::clamp<int64_t>(value, INT16_MIN, INT16_MAX) - INT16_MIN);
  const int32_t corner = corners_[place / 128];
  const auto rise = static_cast<int16_t>(corners_[place / 128 + 1] - corner);
  return static_cast<int16_t>(corner + ((rise * (place % 128) + 64) >> 7));
}

}  // namespace npuforge::numeric
