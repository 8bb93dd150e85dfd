#pragma once

#include "formats/tosa_import/call.h"
#include "formats/tosa_import/emitter.h"

namespace npuforge::tosa {

/// Turns `op`, the verified float64 form of `call`, into the operator that gives its bounds, after
/// emitting what that needs. Most operators stay as they are.
void rewrite_for_bounds(const Call& call, ir::Operator& op, Emitter& emitter);

}  // namespace npuforge::tosa
