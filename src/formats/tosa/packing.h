// Elements as a file stores them and as memory holds them. The two differ only for int4, two to a
// byte, and int48, six bytes each.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "numeric/element_type.h"

namespace npuforge::tosa {

/// Stored data starts at a multiple of this, and writers fill it up to one with zeros.
constexpr size_t kDataAlignment = 8;

/// Nothing if a dimension is negative. Stops growing far beyond what any file can hold.
std::optional<uint64_t> element_count(std::span<const int32_t> shape);

uint64_t packed_size(ElementType type, uint64_t count);

/// Whether `packed`, whole elements without padding, can serve as their form in memory.
bool is_usable_in_place(ElementType type, base::ByteView packed);

/// `packed` holds at least `count` elements.
std::vector<uint8_t> unpack(ElementType type, base::ByteView packed, size_t count);

/// `packed` has room for the elements, and is zeroed.
void pack(ElementType type, base::ByteView elements, uint8_t* packed);

}  // namespace npuforge::tosa
