#include "numeric/float8.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "numeric/float16.h"

namespace npuforge::numeric {
namespace {

constexpr uint32_t kSign = 0x80;

struct Format {
  int fraction_bits;
  int bias;
  uint32_t overflow;  ///< the first code past the finite ones
  uint32_t nan;
};

constexpr Format kE4m3{3, 7, 0x7F, 0x7F};
constexpr Format kE5m2{2, 15, 0x7C, 0x7E};

uint8_t narrow(float value, Format format) {
  const uint32_t sign = std::signbit(value) ? kSign : 0;
  if (std::isnan(value)) return sign | format.nan;
  const auto bits = std::bit_cast<uint32_t>(std::abs(value));
  const int dropped = 23 - format.fraction_bits;
  const uint32_t rebias = (127U - format.bias) << 23;
  if (bits < rebias + (1U << 23)) {
    // The last bit of this float is worth the smallest subnormal, so adding to it rounds for us.
    const uint32_t anchor = rebias + ((dropped + 1U) << 23);
    return sign |
           (std::bit_cast<uint32_t>(std::abs(value) + std::bit_cast<float>(anchor)) - anchor);
  }
  const uint32_t below_half = (1U << (dropped - 1)) - 1;
  const uint32_t code = (bits - rebias + below_half + (bits >> dropped & 1)) >> dropped;
  return sign | std::min(code, format.overflow);
}

}  // namespace

float from_float8_e4m3(uint8_t bits) {
  if ((bits & ~kSign) == kE4m3.nan) return bits & kSign ? -NAN : NAN;
  // In a float16's place the same exponent and fraction are worth 2^-8 as much, subnormals too.
  return from_float16((bits & kSign) << 8 | (bits & ~kSign) << 7) * 0x1p8F;
}

uint8_t to_float8_e4m3(float value) { return narrow(value, kE4m3); }

float from_float8_e5m2(uint8_t bits) { return from_float16(bits << 8); }

uint8_t to_float8_e5m2(float value) { return narrow(value, kE5m2); }

}  // namespace npuforge::numeric
