// The operators that move values or choose among them, which are alike in both precisions: Reshape,
// Concatenate, Slice, Pad, the maximum of Pool2d, and nearest Interpolate and Resize.
#pragma once

#include "targets/rockchip/compile/limits.h"

namespace npuforge::rockchip::compile {

class Lowering;

const Limits& movement_limits();

/// Whether the operator is one of those. An average is not.
bool is_movement(const ir::Operation& operation);

/// For an operator that keeps to the limits.
void lower_movement(const ir::Node& node, Lowering& lowering);

}  // namespace npuforge::rockchip::compile
