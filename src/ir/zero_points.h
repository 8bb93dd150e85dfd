// Zero points that are inputs of an operator, and so may be known only while it runs.
#pragma once

#include <optional>

#include "numeric/element_type.h"

namespace npuforge::ir {

/// The type that a Rescale reads the bits of int8 or int16 as.
ElementType as_unsigned_if(bool is_unsigned, ElementType type);

/// Empty unless `type` may have that zero point: any for 8 bits, 0 or 32768 for uint16, else 0.
std::optional<int32_t> load_zero_point(ElementType type, const uint8_t* stored);

}  // namespace npuforge::ir
