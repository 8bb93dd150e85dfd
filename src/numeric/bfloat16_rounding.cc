#include "numeric/bfloat16_rounding.h"

#include <bit>
#include <cmath>

namespace npuforge::numeric {
namespace {

constexpr uint16_t kHalfway = 0x8000;
constexpr uint16_t kMantissa = 0x7F;

/// Whether the magnitude grows, for an inexact value or, in the modes that round to nearest, a tie.
bool leans_outward(Bfloat16Rounding rounding, bool negative, bool odd) {
  using enum Bfloat16Rounding;
  // clang-format off
  switch (rounding) {
    case kDown: case kTiesDown: return negative;
    case kUp: case kTiesUp: return !negative;
    case kTowardZero: case kTiesTowardZero: return false;
    case kAwayFromZero: case kTiesAwayFromZero: return true;
    case kTiesToEven: return odd;
    case kTiesToOdd: return !odd;
  }
  // clang-format on
  return false;
}

}  // namespace

uint16_t round_to_bfloat16(float value, Bfloat16Rounding rounding) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint16_t kept = bits >> 16;
  const uint16_t dropped = bits & 0xFFFF;
  if (std::isnan(value)) return (kept & kMantissa) == 0 ? kept | 1 : kept;
  if (dropped == 0) return kept;
  if (rounding >= Bfloat16Rounding::kTiesDown && dropped != kHalfway)
    return kept + (dropped > kHalfway);
  return kept + leans_outward(rounding, std::signbit(value), (kept & 1) != 0);
}

}  // namespace npuforge::numeric
