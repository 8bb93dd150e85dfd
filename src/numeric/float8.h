// The two 8-bit floats of the Open Compute Project, held as their bits.
#pragma once

#include <cstdint>

namespace npuforge::numeric {

float from_float8_e4m3(uint8_t bits);
/// Rounds to nearest, ties to even. The type has no infinity, so what is too large becomes NaN.
uint8_t to_float8_e4m3(float value);

float from_float8_e5m2(uint8_t bits);
/// Rounds alike. What is too large becomes an infinity.
uint8_t to_float8_e5m2(float value);

}  // namespace npuforge::numeric
