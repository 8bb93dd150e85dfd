// A float Graph as calibration sees it: who makes and reads each tensor, and what each operator
// could become.
#pragma once

#include <optional>
#include <vector>

#include "ir/graph.h"
#include "ir/rescales.h"

namespace npuforge::calibration {

enum class Role : uint8_t {
  kFloat,       ///< it has no int8 form, or none that is safe
  kLayer,       ///< a convolution with constant weights, as fully connected layers are too
  kMove,        ///< it picks values from its inputs, and so shares their scale
  kArithmetic,  ///< a sum, a product or a mean
  kClamp,
  kFunction,  ///< of one value, so that a table can hold it
};

class FloatGraph {
 public:
  /// `graph` must outlive it.
  explicit FloatGraph(const ir::Graph& graph);

  const ir::Graph& graph() const { return graph_; }
  size_t size() const { return graph_.operators.size(); }
  ir::Node node(size_t index) const { return {graph_.tensors, graph_.operators[index]}; }
  Role role(size_t index) const { return roles_[index]; }
  /// Its first output.
  ir::TensorId result(size_t index) const { return graph_.operators[index].outputs[0]; }
  /// An operator's inputs that are activations.
  std::vector<ir::TensorId> operands(size_t index) const;

  /// The float32 inputs and results outside Regions, without variables.
  const std::vector<ir::TensorId>& activations() const { return activations_; }
  std::optional<size_t> maker(ir::TensorId id) const { return makers_[id]; }
  /// A branch or a loop reads all that its Regions do.
  const std::vector<size_t>& readers(ir::TensorId id) const { return readers_[id]; }
  /// The operator that reads it, if nothing else does.
  std::optional<size_t> only_reader(ir::TensorId id) const;
  bool is_output(ir::TensorId id) const;

  /// It becomes an output, or a part of one, with nothing between that sums its channels up.
  bool is_exposed(ir::TensorId id) const { return exposed_[id]; }
  /// Where the exposed part begins: logits, say, before the softmax that hides most of their error.
  const std::vector<ir::TensorId>& answers() const { return answers_; }

 private:
  void note_reads(const ir::Operator& op, size_t index);
  void find_answers();

  const ir::Graph& graph_;
  std::vector<Role> roles_;
  std::vector<ir::TensorId> activations_;
  std::vector<bool> is_activation_;
  std::vector<std::optional<size_t>> makers_;
  std::vector<std::vector<size_t>> readers_;
  std::vector<bool> exposed_;
  std::vector<ir::TensorId> answers_;
};

/// What a layer or a clamp lets through. Everything, for other operators.
ir::RealRange clamp_of(const ir::Node& node);

}  // namespace npuforge::calibration
