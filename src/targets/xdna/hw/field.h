#pragma once

#include <cstdint>
#include <string_view>

namespace npuforge::xdna {

/// Some bits of a word.
struct Field {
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

  /// What the field means in `word`: with its sign, or the whole count.
  constexpr int64_t get(uint32_t word) const {
    if (coding == Coding::kSigned)
      return static_cast<int32_t>(word << (31 - high)) >> (32 - width());
    return ((word & mask()) >> low) + lowest();
  }

  /// The same for a field of fewer than 32 bits.
  constexpr int get_int(uint32_t word) const { return static_cast<int>(get(word)); }

  /// The bits that mean `value`, in their place. An Error that names the field if there are none.
  uint32_t put(int64_t value) const;
};

}  // namespace npuforge::xdna
