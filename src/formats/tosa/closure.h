#pragma once

#include "formats/tosa/module.h"

namespace npuforge::tosa {

/// Makes every nested block a region of its own that reads no value of a block around it, as
/// TOSA 1.0 requires and older files do not. A captured constant or variable is declared again
/// where it is used; anything else is passed in as one more operand of the COND_IF or WHILE_LOOP.
void close_blocks(Module& module);

}  // namespace npuforge::tosa
