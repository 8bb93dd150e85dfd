// Covers rows of any length with pieces of a fixed size, touching nothing outside them.
//
// Each instantiation takes the internal linkage of its lambda, so sources with their own
// instruction-set flags may use these templates.
#pragma once

#include "kernels/micro/micro_kernels.h"

namespace npuforge::kernels {

template <size_t kSize, typename Body>
[[gnu::always_inline]] inline void for_each_piece_of(Extent extent, const Body& body) {
  const size_t last = extent.columns - kSize;
  // Short rows are common, and an inner loop would cost more than their work.
  if (last == 0) {
    for (size_t row = 0; row < extent.rows; ++row) body.template operator()<kSize>(row, 0);
    return;
  }
  if (last <= kSize) {
    for (size_t row = 0; row < extent.rows; ++row) {
      body.template operator()<kSize>(row, 0);
      body.template operator()<kSize>(row, last);
    }
    return;
  }
  for (size_t row = 0; row < extent.rows; ++row) {
#pragma GCC unroll 2
    for (size_t column = 0; column < last; column += kSize) {
      body.template operator()<kSize>(row, column);
    }
    body.template operator()<kSize>(row, last);
  }
}

/// Calls `body<size>(row, column)` with a size of 16, 8, 4 or 1. The last piece of a row may
/// overlap the one before, so doing an element twice must be harmless.
template <typename Body>
[[gnu::always_inline]] inline void for_each_piece(Extent extent, const Body& body) {
  if (extent.columns >= 16) {
    for_each_piece_of<16>(extent, body);
  } else if (extent.columns >= 8) {
    for_each_piece_of<8>(extent, body);
  } else if (extent.columns >= 4) {
    for_each_piece_of<4>(extent, body);
  } else if (extent.columns >= 1) {
    for_each_piece_of<1>(extent, body);
  }
}

/// Copies 1 to 2 * kSize bytes as two pieces that may overlap. `Private` is any type with internal
/// linkage.
template <typename Private, size_t kSize>
[[gnu::always_inline]] inline void copy_pieces(const uint8_t* from, size_t count, uint8_t* to) {
  if constexpr (kSize > 1) {
    if (count < kSize) return copy_pieces<Private, kSize / 2>(from, count, to);
  }
  __builtin_memcpy(to, from, kSize);
  __builtin_memcpy(to + count - kSize, from + count - kSize, kSize);
}

}  // namespace npuforge::kernels
