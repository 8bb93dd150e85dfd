#pragma once

#include "npuforge/compare.h"
#include "runtime/program.h"

namespace npuforge::api {

/// Fills in `arenas` and `moments`. They are read back from the steps and descriptors that npuforge
/// compiled, so they show what will run and not what a planner meant.
void trace_memory(const runtime::Program& program, Comparison& comparison);

}  // namespace npuforge::api
