#include "numeric/float16.h"

#include <bit>

#include "npuforge/short_floats.h"

namespace npuforge::numeric {

float from_float16(uint16_t bits) { return std::bit_cast<Float16>(bits); }
uint16_t to_float16(float value) { return Float16(value).bits; }

float from_bfloat16(uint16_t bits) { return std::bit_cast<Bfloat16>(bits); }
uint16_t to_bfloat16(float value) { return Bfloat16(value).bits; }

}  // namespace npuforge::numeric
