// Values that a file from before TOSA 1.0 stores at another width than their type's.
#pragma once

#include "base/bytes.h"
#include "formats/tosa/old_numbers.h"

namespace npuforge::tosa {

/// Whether `stored` holds `count` floats of a narrower type as float32.
///
/// 0.100 changed from that to native widths without changing its stamp. Native values are followed
/// by nothing but zeros up to the next multiple of 8 bytes, so anything else means float32.
bool is_stored_as_float32(Layout layout, ElementType type, base::ByteView stored, uint64_t count);

/// `stored` holds at least `count` float32.
std::vector<uint8_t> narrow_floats(ElementType type, base::ByteView stored, size_t count);

}  // namespace npuforge::tosa
