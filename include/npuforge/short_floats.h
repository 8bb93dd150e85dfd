// The 16-bit floats, as a kernel's source uses them and as all of npuforge converts them. This
// header stands alone and needs no library.
#pragma once

#include <cstdint>
#include <cstring>

namespace npuforge {

/// The values are those of the rounding-mode register of an AI Engine core (AIE2).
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

/// Arithmetic happens in float, and the result is rounded when it is stored.
template <typename Short>
struct ShortArithmetic {
  friend Short& operator+=(Short& self, float other) { return self = self + other; }
  friend Short& operator-=(Short& self, float other) { return self = self - other; }
  friend Short& operator*=(Short& self, float other) { return self = self * other; }
  friend Short& operator/=(Short& self, float other) { return self = self / other; }
  friend Short operator-(Short self) {
    self.bits ^= 0x8000;
    return self;
  }
};

/// The upper half of a float.
struct Bfloat16 : ShortArithmetic<Bfloat16> {
  uint16_t bits = 0;

  Bfloat16() = default;
  /// As that core converts: subnormals are kept, and a NaN keeps its upper half, with the lowest
  /// bit set if it would otherwise become an infinity.
  Bfloat16(float value, Bfloat16Rounding rounding = Bfloat16Rounding::kTiesToEven) {
    uint32_t word;
    std::memcpy(&word, &value, sizeof word);
    const uint32_t upper = word >> 16;
    const bool is_nan = (word & 0x7FFFFFFF) > 0x7F800000;
    const uint32_t outward = leans_outward(rounding, upper >> 15, upper & 1);
    const uint32_t bias =
        rounding >= Bfloat16Rounding::kTiesDown ? 0x7FFF + outward : 0xFFFF * outward;
    bits = static_cast<uint16_t>(is_nan ? upper | ((upper & 0x7F) == 0) : (word + bias) >> 16);
  }

  operator float() const {
    const uint32_t word = uint32_t{bits} << 16;
    float value;
    std::memcpy(&value, &word, sizeof value);
    return value;
  }

 private:
  /// Whether the magnitude grows, for an inexact value or, in the modes that round to nearest, a
  /// tie.
  static bool leans_outward(Bfloat16Rounding rounding, bool negative, bool odd) {
    using Mode = Bfloat16Rounding;
    // clang-format off
    switch (rounding) {
      case Mode::kDown: case Mode::kTiesDown: return negative;
      case Mode::kUp: case Mode::kTiesUp: return !negative;
      case Mode::kTowardZero: case Mode::kTiesTowardZero: return false;
      case Mode::kAwayFromZero: case Mode::kTiesAwayFromZero: return true;
      case Mode::kTiesToEven: return odd;
      case Mode::kTiesToOdd: return !odd;
    }
    // clang-format on
    return false;
  }
};

/// IEEE 754 half precision. It rounds to nearest, ties to even.
struct Float16 : ShortArithmetic<Float16> {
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
    uint32_t word = (magnitude << 13) + (magnitude >= 0x7C00 ? 0x70000000 : 0x38000000);
    float value = static_cast<float>(magnitude) * 0x1p-24f;
    if (magnitude < 0x400) std::memcpy(&word, &value, sizeof word);
    word |= (bits & 0x8000u) << 16;
    std::memcpy(&value, &word, sizeof value);
    return value;
  }
};

/// The spellings of kernels written for the AI Engine.
using bfloat16 = Bfloat16;
using float16 = Float16;

}  // namespace npuforge
