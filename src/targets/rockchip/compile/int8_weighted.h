// Quantised convolutions, depthwise convolutions and fully connected layers, with what fuses behind
// them.
#pragma once

#include "ir/weighted_layer.h"
#include "targets/rockchip/compile/lowering.h"

namespace npuforge::rockchip::compile {

/// With the window, the mode and the channels that the layer has on the chip. A depth multiplier
/// makes a depthwise layer a direct one.
Convolution outline_of(const ir::WeightedLayer& layer);

void lower_weighted(const ir::Node& node, Lowering& lowering);

/// Lowers a sum together with the convolution that has waited for it, if one has.
bool lower_residual(const ir::Node& sum, Lowering& lowering);

}  // namespace npuforge::rockchip::compile
