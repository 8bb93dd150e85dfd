// The operators that move values or choose among them, which are alike in both precisions: Reshape,
// Concatenate, Slice, Pad, the maximum of Pool2d, and nearest Interpolate and Resize.
#pragma once

#include "ir/graph.h"
#include "targets/rockchip/compile/work.h"

namespace npuforge::rockchip::compile {

class Lowering;

/// Whether the operator is one of those. An average is not.
bool is_movement(const ir::Operation& operation);

/// An element-wise operator's operand in `form`, repeated to as many elements as the output has.
/// That takes an output of up to four dimensions.
Cube operand_of(const ir::Node& node, size_t index, const Cube& form, Lowering& lowering);

/// For an operator that keeps to the limits.
void lower_movement(const ir::Node& node, Lowering& lowering);

}  // namespace npuforge::rockchip::compile
