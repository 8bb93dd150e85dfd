// Kernels in shared objects, as kernel_export.h makes them. Link npuforge::app_builder.
//
// Loading one runs its code, so none is loaded merely because it came with an application.
#pragma once

#include <string>
#include <vector>

#include "npuforge/host_kernel.h"

namespace npuforge {

/// Every core gets its own copy of the object, and so its own static variables.
HostKernel load_kernel(const std::string& path);

/// Records that this user made the file, by keeping a copy in ~/.cache/npuforge/kernels.
void trust_kernel(const std::string& path);

/// Loads those of the files NAME.FUNCTION.so beside NAME.xclbin that equal such a copy.
std::vector<HostKernel> trusted_kernels_beside(const std::string& xclbin);

}  // namespace npuforge
