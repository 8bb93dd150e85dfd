// The 16-bit floats, held as their bits: IEEE 754 half precision, and bfloat16, the top of a float.
#pragma once

#include <cstdint>

namespace npuforge::numeric {

constexpr float kLargestFloat16 = 65504;

float from_float16(uint16_t bits);

/// Rounds to nearest, ties to even. What is too large becomes an infinity.
uint16_t to_float16(float value);

float from_bfloat16(uint16_t bits);
/// Rounds alike.
uint16_t to_bfloat16(float value);

}  // namespace npuforge::numeric
