// The operators whose first output is a float. The NPU computes them in float16.
#pragma once

#include "targets/rockchip/compile/limits.h"

namespace npuforge::rockchip::compile {

class Lowering;

const Limits& float_limits();

/// For an operator that keeps to them.
void lower_float(const ir::Node& node, Lowering& lowering);

}  // namespace npuforge::rockchip::compile
