#include "targets/rockchip/compile/limits.h"

#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {

Violation has_small_tensors(const ir::Node& node) {
  for (const auto* ids : {&node.op().inputs, &node.op().outputs}) {
    for (const ir::TensorId id : *ids) {
      const ir::Tensor& tensor = node.tensors()[id];
      const bool is_parameter = tensor.is_constant() && id != node.op().inputs[0];
      if ((is_parameter ? tensor.elements() : cube_of(tensor).bytes()) > kMostTensorBytes)
        return ir::to_string(tensor.shape);
    }
  }
  return std::nullopt;
}

}  // namespace npuforge::rockchip::compile
