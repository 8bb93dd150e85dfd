// What the numbers of operators and types in a TOSA 1.0 or 1.1 file stand for.
#pragma once

#include "formats/tosa/module.h"

namespace npuforge::tosa {

/// Shapes are lists of int64, a type that tensors lack.
constexpr uint32_t kShapeTypeNumber = 10;

/// Refuses an operator of the 1.1 draft by name. A number that no version has comes through.
Op op_numbered(uint32_t number);

/// Refuses a type of the 1.1 draft by name. Nothing for a number that no version has.
std::optional<ElementType> type_numbered(uint32_t number);

/// Refuses a type that no tensor of TOSA 1.0 has.
uint32_t number_of(ElementType type);

[[noreturn]] void reject_draft_feature(std::string_view feature);

}  // namespace npuforge::tosa
