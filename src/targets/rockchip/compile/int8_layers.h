// The operators whose first output is not a float.
#pragma once

#include "targets/rockchip/compile/limits.h"

namespace npuforge::rockchip::compile {

class Lowering;

const Limits& int8_limits();

/// For an operator that keeps to them.
void lower_int8(const ir::Node& node, Lowering& lowering);

}  // namespace npuforge::rockchip::compile
