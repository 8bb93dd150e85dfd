#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"

namespace npuforge::base {

/// Bits `high` down to `low` of a 32-bit word of a chip or a file, and the numbers that they mean.
struct BitField {
  enum class Coding : uint8_t { kPlain, kSigned, kMinusOne };

  std::string_view name;
  uint8_t high;
  uint8_t low;
  Coding coding = Coding::kPlain;

  constexpr int width() const { return high - low + 1; }
  constexpr uint32_t mask() const { return ~uint32_t{0} >> (32 - width()) << low; }

  constexpr int64_t lowest() const {
    if (coding == Coding::kSigned) return -(int64_t{1} << (width() - 1));
    return coding == Coding::kMinusOne ? 1 : 0;
  }
  constexpr int64_t highest() const { return lowest() + (int64_t{1} << width()) - 1; }
  constexpr bool holds(int64_t value) const { return value >= lowest() && value <= highest(); }

  /// The field as it is stored in `word`.
  constexpr uint32_t bits(uint32_t word) const { return (word & mask()) >> low; }

  /// What it means there: with its sign, or the whole count.
  constexpr int64_t get(uint32_t word) const {
    if (coding == Coding::kSigned)
      return static_cast<int32_t>(word << (31 - high)) >> (32 - width());
    return bits(word) + lowest();
  }

  /// The same for a field of fewer than 32 bits.
  constexpr int get_int(uint32_t word) const { return static_cast<int>(get(word)); }

  /// `word` with this field meaning `value`, of which only the bits that fit are kept.
  constexpr uint32_t with(uint32_t word, int64_t value) const {
    const uint32_t stored = static_cast<uint32_t>(value) - (coding == Coding::kMinusOne ? 1 : 0);
    return (word & ~mask()) | (stored << low & mask());
  }

  /// The bits that mean `value`, in their place. An Error that names the field if there are none.
  uint32_t put(int64_t value) const {
    if (!holds(value))
      reject("{} is {}, but its field holds {} to {}", name, value, lowest(), highest());
    return with(0, value);
  }
};

}  // namespace npuforge::base
