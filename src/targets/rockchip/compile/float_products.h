// Products of two activations. The CNA takes one of them as weights, in an order that no
// convolution writes, so the host arranges that one between two jobs.
#pragma once

#include "targets/rockchip/compile/lowering.h"

namespace npuforge::rockchip::compile {

void lower_product(const ir::Node& node, Lowering& lowering);

/// Two jobs, with the softmax on the host between them.
void lower_attention(const ir::Node& node, Lowering& lowering);

}  // namespace npuforge::rockchip::compile
