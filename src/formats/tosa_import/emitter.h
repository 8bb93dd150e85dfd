#pragma once

#include "ir/graph.h"

namespace npuforge::tosa {

/// Appends verified operators to one list of a Graph.
class Emitter {
 public:
  /// Both must outlive it.
  Emitter(std::vector<ir::Tensor>& tensors, std::vector<ir::Operator>& operators)
      : tensors_(tensors), operators_(operators) {}

  /// Valid until the next tensor is added.
  const ir::Tensor& tensor(ir::TensorId id) const { return tensors_[id]; }
  ir::TensorId add_tensor(ir::Tensor tensor);
  ir::TensorId scalar(ElementType type, double value);

  void emit(ir::Operator op);
  /// Gives a new tensor with the name of the first input, and by default its type.
  ir::TensorId apply(ir::Operation operation, std::vector<ir::TensorId> inputs,
                     std::optional<ElementType> type = {});

 private:
  std::vector<ir::Tensor>& tensors_;
  std::vector<ir::Operator>& operators_;
};

}  // namespace npuforge::tosa
