#pragma once

#include "compiler/memory_planner.h"
#include "runtime/program.h"

namespace npuforge::compiler {

/// Gives each activation that the host touches, and that has no location yet, a place in one new
/// buffer, and drops the constants that the host never reads. With `keep_tensors` no two share
/// bytes, and none may be nested.
void plan_host_memory(runtime::Program& program, bool keep_tensors, Nesting nesting);

}  // namespace npuforge::compiler
