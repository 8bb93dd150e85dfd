#include "formats/tosa_import/emitter.h"

#include "base/error.h"
#include "base/limits.h"
#include "ir/importing.h"
#include "ir/shape_inference.h"
#include "ir/verifier.h"

namespace npuforge::tosa {

ir::TensorId Emitter::add_tensor(ir::Tensor tensor) {
  if (tensors_.size() == base::kMaxTensors)
    base::fail("it has more than the limit of {} tensors once imported", base::kMaxTensors);
  ir::verify(tensor);
  tensors_.push_back(std::move(tensor));
  return tensors_.size() - 1;
}

ir::TensorId Emitter::scalar(ElementType type, double value) {
  return add_tensor({.name = fmt::format("{}", value),
                     .type = type,
                     .constant = ir::stored_as(type, {&value, 1})});
}

void Emitter::emit(ir::Operator op) {
  const ir::Node node(tensors_, op);
  op.regions.empty() ? ir::verify(node) : ir::verify_regions(node);
  operators_.push_back(std::move(op));
}

ir::TensorId Emitter::apply(ir::Operation operation, std::vector<ir::TensorId> inputs,
                            std::optional<ElementType> type) {
  ir::Operator op{tensors_[inputs[0]].name, std::move(operation), std::move(inputs), {0}};
  op.outputs = {add_tensor({op.name, type.value_or(tensors_[op.inputs[0]].type),
                            ir::infer_shape(ir::Node(tensors_, op))})};
  emit(std::move(op));
  return tensors_.size() - 1;
}

}  // namespace npuforge::tosa
