#include "targets/reference/evaluation.h"

#include "targets/reference/reference_host.h"

namespace npuforge::reference {

base::SharedBytes evaluate_constants(const ir::Node& node) {
  std::vector<const uint8_t*> inputs;
  for (const ir::TensorId id : node.op().inputs)
    inputs.push_back(node.tensors()[id].constant.data());
  std::vector<uint8_t> result(node.output().bytes());
  const std::array outputs{result.data()};
  runtime::Faults faults;
  ReferenceHost().prepare(node)({inputs, outputs, &faults});
  if (faults.undefined_result || faults.illegal_operand) return {};
  return base::SharedBytes(std::move(result));
}

}  // namespace npuforge::reference
