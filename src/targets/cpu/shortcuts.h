// Faster ways to the reference's bytes and faults, for the common cases of general operators. Each
// gives an empty kernel for a node that it does not cover. Private to this folder.
#pragma once

#include "kernels/kernel.h"
#include "runtime/host.h"

namespace npuforge::cpu {

/// Any function of one byte, from the reference's results for all 256.
runtime::HostKernel by_table(const ir::Node& node, kernels::Workspace& workspace);

/// A Rescale from int32 to int8 with constant parameters.
runtime::HostKernel rescale_to_bytes(const ir::Node& node, kernels::Workspace& workspace);

/// Sums, differences and products in float32 and float64.
runtime::HostKernel float_arithmetic(const ir::Node& node, kernels::Workspace& workspace);

}  // namespace npuforge::cpu
