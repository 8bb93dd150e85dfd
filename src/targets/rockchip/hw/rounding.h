// The integer arithmetic that all stages share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace npuforge::rockchip {

/// value / 2^shift to nearest, with ties to even or upward. |value| is at most 2^62.
inline int64_t round_shift(int64_t value, int shift, bool ties_up = false) {
  if (shift == 0) return value;
  if (shift > 62) return 0;
  const int64_t tie_breaker = ties_up ? 1 : value >> shift & 1;
  return (value + (int64_t{1} << (shift - 1)) - 1 + tie_breaker) >> shift;
}

template <typename Narrow>
Narrow saturate(int64_t value) {
  return static_cast<Narrow>(std::clamp<int64_t>(value, std::numeric_limits<Narrow>::min(),
                                                 std::numeric_limits<Narrow>::max()));
}

/// The converter that the CNA has for its input and the DPU for an operand.
struct Converter {
  int32_t offset = 0;
  int32_t scale = 1;
  int shift = 0;
  bool add_first = false;
  bool ties_up = false;

  int64_t operator()(int64_t value) const {
    return add_first ? round_shift((value + offset) * scale, shift, ties_up)
                     : round_shift(value * scale, shift, ties_up) + offset;
  }
  bool is_identity() const { return offset == 0 && scale == 1 && shift == 0; }
};

}  // namespace npuforge::rockchip
