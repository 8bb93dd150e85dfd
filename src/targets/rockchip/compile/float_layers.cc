#include "targets/rockchip/compile/float_layers.h"

#include "targets/rockchip/compile/float_averages.h"
#include "targets/rockchip/compile/float_chain.h"
#include "targets/rockchip/compile/float_convolutions.h"
#include "targets/rockchip/compile/float_products.h"

namespace npuforge::rockchip::compile {

void lower_float(const ir::Node& node, Lowering& lowering) {
  if (node.as<ir::Convolution>()) return lower_float_convolution(node, lowering);
  if (node.as<ir::Attention>()) return lower_attention(node, lowering);
  if (node.as<ir::MatrixProduct>())
    return (node.input(1).is_constant() ? lower_constant_product : lower_product)(node, lowering);
  if (node.is_one_of<ir::Add, ir::Elementwise>()) return lower_elementwise(node, lowering);
  lower_float_average(node, lowering);
}

}  // namespace npuforge::rockchip::compile
