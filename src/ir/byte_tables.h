// A function of an 8-bit value as its 256 results, in the order of a Map's table.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "ir/tensor.h"

namespace npuforge::ir {

constexpr int32_t kByteValues = 256;

/// The table of the identity, and so the arguments from which to compute any other.
inline base::SharedBytes every_byte() {
  std::vector<uint8_t> bytes(kByteValues);
  std::iota(bytes.begin(), bytes.end(), 0);
  return base::SharedBytes(std::move(bytes));
}

/// The ends of a function from a type of 8 bits to itself, if all that it does is to clamp.
inline std::optional<std::array<int32_t, 2>> clamp_in(const uint8_t* table, ElementType type) {
  const auto at = [&](int32_t value) { return numeric::value_of_byte(table[value & 0xFF], type); };
  const int32_t lowest = numeric::lowest_8_bit(type);
  const int32_t min = at(lowest);
  const int32_t max = at(numeric::highest_8_bit(type));
  for (int32_t value = lowest; value < lowest + kByteValues; ++value) {
    if (min > max || at(value) != std::clamp(value, min, max)) return std::nullopt;
  }
  return std::array{min, max};
}

}  // namespace npuforge::ir
