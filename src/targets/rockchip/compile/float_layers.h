// The operators whose first output is a float. The NPU computes them in float16.
#pragma once

#include "targets/rockchip/compile/limits.h"

namespace npuforge::rockchip::compile {

class Lowering;

const Limits& float_limits();

Violation has_constants_in_range(const ir::Node& node);
constexpr std::string_view kConstantsInRange =
    "float constants must lie in FP16's range, up to 65504";

/// For an operator that keeps to them.
void lower_float(const ir::Node& node, Lowering& lowering);

}  // namespace npuforge::rockchip::compile
