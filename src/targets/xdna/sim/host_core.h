#pragma once

#include <span>

#include "npuforge/host_kernel.h"
#include "targets/xdna/cores/binding.h"
#include "targets/xdna/sim/core.h"

namespace npuforge::xdna {

/// Cores that follow `binding`, with the kernels of `own` and of the library. It copies both. An
/// enabled core that the binding lacks, or whose steps do not fit it, is an Error of the factory.
CoreFactory host_cores(const CoreBinding& binding, std::span<const HostKernel> own = {});

}  // namespace npuforge::xdna
