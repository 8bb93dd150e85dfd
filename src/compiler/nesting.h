// A reshape, or a concatenation of whole blocks, copies nothing if its tensors lie in each other.
#pragma once

#include "compiler/memory_planner.h"
#include "runtime/program.h"

namespace npuforge::compiler {

/// Removes such steps from a Program without jumps. The model's inputs and outputs stay apart,
/// since a run may move them to the caller's memory.
Nesting nest_tensors(runtime::Program& program);

}  // namespace npuforge::compiler
