#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "npuforge/element_type.h"

namespace npuforge::numeric {

/// The letters are NumPy's.
enum class Category : char { kBool = 'b', kUnsigned = 'u', kSigned = 'i', kFloat = 'f' };

struct TypeTraits {
  ElementType type;
  std::string_view name;
  Category category;
  int bytes;  ///< in memory
  int bits;   ///< that carry the value
};

/// Both ends are included.
struct IntegerRange {
  int64_t lowest;
  int64_t highest;

  bool contains(int64_t value) const { return value >= lowest && value <= highest; }
};

std::span<const TypeTraits> element_types();
const TypeTraits& traits_of(ElementType type);
std::optional<ElementType> element_type_named(std::string_view name);

bool is_float(ElementType type);

/// Of any type but the floats. That of uint64 ends where int64 does.
IntegerRange range_of(ElementType type);

constexpr bool is_8_bit(ElementType type) {
  return type == ElementType::kUint8 || type == ElementType::kInt8;
}

/// The range of uint8 or int8.
constexpr int32_t lowest_8_bit(ElementType type) { return type == ElementType::kInt8 ? -128 : 0; }
constexpr int32_t highest_8_bit(ElementType type) { return lowest_8_bit(type) + 255; }

/// The value of a byte that holds a uint8 or an int8. The way back is a plain cast to uint8_t.
constexpr int32_t value_of_byte(uint8_t byte, ElementType type) {
  return type == ElementType::kInt8 ? (byte ^ 0x80) - 128 : byte;
}

/// The element at `address`, of any alignment.
double load_as_double(const uint8_t* address, ElementType type);

}  // namespace npuforge::numeric
