#pragma once

#include <cstdint>

namespace npuforge::numeric {

/// The values are those of the rounding-mode register of an AIE2 core.
enum class Bfloat16Rounding : uint8_t {
  kDown = 0,
  kUp = 1,
  kTowardZero = 2,
  kAwayFromZero = 3,
  kTiesDown = 8,
  kTiesUp = 9,
  kTiesTowardZero = 10,
  kTiesAwayFromZero = 11,
  kTiesToEven = 12,
  kTiesToOdd = 13,
};

/// As that core converts: subnormals are kept, and a NaN keeps its upper half, with the lowest bit
/// set if it would otherwise become an infinity.
uint16_t round_to_bfloat16(float value, Bfloat16Rounding rounding);

}  // namespace npuforge::numeric
