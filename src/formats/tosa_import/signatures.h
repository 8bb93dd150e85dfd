#pragma once

#include "formats/tosa_import/call.h"

namespace npuforge::tosa {

constexpr size_t kMaxRank = 6;

/// An Error unless the operands' count, ranks and types are ones that the operator has in some
/// profile or extension of TOSA 1.0. In a file of a later version other types may be legal, so they
/// are a failure and no verdict.
void check_signature(const Call& call, bool is_later_version);

}  // namespace npuforge::tosa
