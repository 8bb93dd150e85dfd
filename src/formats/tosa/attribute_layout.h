// The fields of each operator's attribute table in TOSA 1.0, for the reader and the writer alike.
#pragma once

#include <span>
#include <variant>

#include "formats/tosa/module.h"

namespace npuforge::tosa {

class Fields;

using AttributeField =
    std::variant<bool Attributes::*, int32_t Attributes::*, NanMode Attributes::*,
                 ResizeMode Attributes::*, RoundingMode Attributes::*,
                 std::optional<ElementType> Attributes::*, std::vector<int32_t> Attributes::*,
                 std::vector<uint8_t> Attributes::*, std::string Attributes::*>;

/// In the order of their ids, from 0.
std::span<const AttributeField> attribute_layout(Op op);

Attributes read_attributes(Op op, const Fields& table);

}  // namespace npuforge::tosa
