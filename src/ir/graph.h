// The one intermediate representation. Importers make it; every target starts from it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/operations.h"
#include "ir/tensor.h"

namespace npuforge::ir {

struct Operator;

/// The operators of a branch or a loop. Their tensors are in the Graph's list. They may also read
/// whatever the Region's owner may.
struct Region {
  std::vector<Operator> operators;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
};

struct Operator {
  std::string name;  ///< the layer's name in the user's model
  Operation operation;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  std::vector<Region> regions;  ///< of an If or a While
  /// What the user's model calls the operator that this is, or is a part of. It may be empty.
  std::string source_type;
};

/// A tensor that may be written any number of times, and keeps its value from run to run.
struct Variable {
  TensorId tensor = 0;
  base::SharedBytes initial;  ///< empty for zeros
};

struct Graph {
  std::vector<Tensor> tensors;
  std::vector<Operator> operators;  ///< each after those that make its inputs
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  std::vector<Variable> variables;
};

/// An operator together with the tensors that its indices refer to. Both must outlive it.
class Node {
 public:
  Node(std::span<const Tensor> tensors, const Operator& op) : tensors_(tensors), op_(&op) {}

  const Operator& op() const { return *op_; }
  const Tensor& input(size_t index = 0) const { return tensors_[op_->inputs[index]]; }
  const Tensor& output(size_t index = 0) const { return tensors_[op_->outputs[index]]; }
  std::span<const Tensor> tensors() const { return tensors_; }

  /// Null if it is another operation.
  template <typename Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&op_->operation);
  }

  template <typename... Kinds>
  bool is_one_of() const {
    return (std::holds_alternative<Kinds>(op_->operation) || ...);
  }

 private:
  std::span<const Tensor> tensors_;
  const Operator* op_;
};

/// "operator 3 (CONV_2D 'stem')", for messages.
std::string describe_operator(size_t index, std::string_view type, std::string_view name);

}  // namespace npuforge::ir
