// The 16-bit floats as a kernel's source uses them. This header stands alone and needs no library.
#pragma once

#include <cstdint>
#include <cstring>

namespace npuforge {

/// The upper half of a float. Arithmetic happens in float; storing rounds to nearest, ties to even.
struct Bfloat16 {
  uint16_t bits = 0;

  Bfloat16() = default;
  Bfloat16(float value) {
    uint32_t word;
    std::memcpy(&word, &value, sizeof word);
    const bool is_nan = (word & 0x7FFFFFFF) > 0x7F800000;
    bits =
        static_cast<uint16_t>((is_nan ? word | 0x400000 : word + 0x7FFF + (word >> 16 & 1)) >> 16);
  }

  operator float() const {
    const uint32_t word = uint32_t{bits} << 16;
    float value;
    std::memcpy(&value, &word, sizeof value);
    return value;
  }
};

/// IEEE 754 half precision, used in the same way.
struct Float16 {
  uint16_t bits = 0;

  Float16() = default;
  Float16(float value) {
    uint32_t word;
    std::memcpy(&word, &value, sizeof word);
    const uint32_t magnitude = word & 0x7FFFFFFF;
    uint32_t half;
    if (magnitude >= 0x47800000) {
      half = magnitude > 0x7F800000 ? 0x7E00 : 0x7C00;
    } else if (magnitude >= 0x38800000) {
      half = (magnitude - 0x38000000 + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    } else {
      // Floats from 0.5 to 1 are 2^-24 apart, as subnormal halves are, so the addition rounds.
      const float sum = (value < 0 ? -value : value) + 0.5f;
      std::memcpy(&half, &sum, sizeof half);
    }
    bits = static_cast<uint16_t>((word >> 16 & 0x8000) | (half & 0x7FFF));
  }

  operator float() const {
    const uint32_t magnitude = bits & 0x7FFFu;
    const uint32_t word = (magnitude << 13) + (magnitude >= 0x7C00 ? 0x70000000 : 0x38000000);
    float value = static_cast<float>(magnitude) / (1 << 24);
    if (magnitude >= 0x400) std::memcpy(&value, &word, sizeof value);
    return bits & 0x8000 ? -value : value;
  }
};

/// The spellings of kernels written for the AI Engine.
using bfloat16 = Bfloat16;
using float16 = Float16;

}  // namespace npuforge
