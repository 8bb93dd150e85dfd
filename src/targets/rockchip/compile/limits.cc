#include "targets/rockchip/compile/limits.h"

#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {

std::optional<std::string> Limits::find_broken(const ir::Node& node) const {
  const auto reason = [](std::string_view sentence, std::string_view value) {
    return fmt::format("{} (here: {})", sentence, value);
  };
  const uint32_t kind = kind_of(node.op().operation);
  if (kind == 0) return reason(without_tasks, ir::name_of(node.op().operation));
  for (const Limit& limit : list) {
    if ((limit.kinds & kind) == 0) continue;
    if (const Violation value = limit.violation(node)) return reason(limit.sentence, *value);
  }
  return std::nullopt;
}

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
