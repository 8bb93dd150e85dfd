#pragma once

#include "formats/tosa/module.h"

namespace npuforge::tosa {

/// Leaves no block reading a value of a block around it, which older files do and TOSA 1.0 forbids.
/// A constant or a variable is declared again where it is used; anything else is passed in as one
/// more operand of the COND_IF or WHILE_LOOP.
void pass_captured_values(Module& module);

}  // namespace npuforge::tosa
