// What the numbers in a file from before TOSA 1.0 stand for. 1.0 renumbered operators, types and
// attribute tables, so such a file parses as 1.0 without complaint and means something else.
#pragma once

#include "formats/tosa/module.h"

namespace npuforge::tosa {

/// In order of age.
enum class Layout { k080, k090, k0100, kCandidate, kFinal };

/// The old numbers of operators that 1.0 lacks.
enum class RemovedOp : uint32_t {
  kFullyConnected = 6,
  kDim = 72,
  kConcatShape = 74,
  kAddShape,
  kSubShape,
  kMulShape,
  kDivShape,
};

constexpr uint32_t kOldShapeTypeNumber = 12;

/// Nothing for a RemovedOp, and for a number that no version had.
std::optional<Op> old_op_numbered(uint32_t number);

/// UINT8 and UINT16 come through as such.
std::optional<ElementType> old_type_numbered(uint32_t number);

/// The tag of an operator's attribute table, or 0 if it has none. During 0.100 the tables of
/// RESHAPE, SLICE and TILE were dropped, and those after them moved up.
struct OldTags {
  uint8_t early = 0;
  uint8_t late = 0;
};
OldTags old_tags_of(uint32_t number);

}  // namespace npuforge::tosa
