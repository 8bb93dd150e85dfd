// Arrays of any element type to and from the wide types that arithmetic is done in, so that a
// computation is written once for all floats and once for all integers. No alignment is needed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "numeric/element_type.h"

namespace npuforge::numeric {

/// Exact for every float and for integers up to 2^53.
void load_values(ElementType type, const uint8_t* stored, size_t count, double* values);
/// `type` is no float.
void load_values(ElementType type, const uint8_t* stored, size_t count, int64_t* values);

/// Rounds once, to nearest with ties to even. Integers saturate, and take NaN as 0.
void store_values(ElementType type, const double* values, size_t count, uint8_t* stored);
/// An integer type keeps the low bytes.
void store_values(ElementType type, const int64_t* values, size_t count, uint8_t* stored);

/// All of `stored`, through double.
std::vector<uint8_t> convert_values(ElementType from, std::span<const uint8_t> stored,
                                    ElementType to);

/// Element `index` of an array, as a double or an int64_t.
template <typename Wide>
Wide load_value(ElementType type, const uint8_t* stored, size_t index = 0) {
  Wide value = 0;
  load_values(type, stored + index * size_of(type), 1, &value);
  return value;
}

}  // namespace npuforge::numeric
