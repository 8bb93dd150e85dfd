// Float layers with constant weights. Each takes in the element-wise operators that follow it.
#pragma once

#include "kernels/window.h"
#include "targets/rockchip/compile/lowering.h"

namespace npuforge::rockchip::compile {

/// The window of a Convolution as the NPU runs it. Of a transposed one it is the largest.
kernels::Window float_window(const ir::Node& node);

/// Whether the operator is a float Convolution that `convolve` lowers, and so takes in a Pad.
bool takes_padding(const ir::Node& node);

void lower_float_convolution(const ir::Node& node, Lowering& lowering);

/// A MatrixProduct whose second operand is a constant.
void lower_constant_product(const ir::Node& node, Lowering& lowering);

}  // namespace npuforge::rockchip::compile
