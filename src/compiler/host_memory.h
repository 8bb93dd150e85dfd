#pragma once

#include "compiler/nesting.h"

namespace npuforge::compiler {

/// Gives each activation that the host touches, and that has no location yet, a place in one new
/// buffer, and drops the constants that the host never reads. Places are reused unless
/// `keep_tensors`. `nests` is empty, or has one for each tensor.
void plan_host_memory(runtime::Program& program, bool keep_tensors,
                      std::span<const Nest> nests = {});

}  // namespace npuforge::compiler
