// Float layers with constant weights. Each takes in the element-wise operators that follow it.
#pragma once

#include "kernels/window.h"
#include "targets/rockchip/compile/lowering.h"

namespace npuforge::rockchip::compile {

/// The window of a Convolution as the NPU runs it.
kernels::Window float_window(const ir::Node& node);

/// How many input channels one task sums under this window, in whole groups. 0 if none fit.
int32_t channels_per_sum(const kernels::Window& window, int32_t channels, bool depthwise);

void lower_float_convolution(const ir::Node& node, Lowering& lowering);

/// A MatrixProduct whose second operand is a constant.
void lower_constant_product(const ir::Node& node, Lowering& lowering);

/// A Mean over an image's pixels, or an average Pool2d without padding.
void lower_float_average(const ir::Node& node, Lowering& lowering);

}  // namespace npuforge::rockchip::compile
