#include <algorithm>

#include "compiler/rewrites/patterns.h"
#include "compiler/rewrites/rewrites.h"
#include "ir/weighted_layer.h"

namespace npuforge::compiler {

void gather_edge_work(ir::Graph& graph) {
  std::vector<Operator>& operators = graph.operators;
  if (std::ranges::any_of(operators, has_effects)) return;
  const auto node = [&](size_t index) { return ir::Node(graph.tensors, operators[index]); };
  const auto any_of = [](std::span<const TensorId> ids, const std::vector<bool>& marks) {
    return std::ranges::any_of(ids, [&](TensorId id) { return marks[id]; });
  };

  std::vector<bool> feeds_layer(graph.tensors.size());
  for (size_t index = operators.size(); index-- > 0;) {
    const Operator& op = operators[index];
    if (ir::multiply_adds(node(index)) == 0 && !any_of(op.outputs, feeds_layer)) continue;
    for (const TensorId id : op.inputs) feeds_layer[id] = true;
  }

  std::vector<bool> follows_layer(graph.tensors.size());
  std::vector<bool> is_late(graph.tensors.size());
  std::array<std::vector<Operator>, 3> stages;
  for (size_t index = 0; index < operators.size(); ++index) {
    Operator& op = operators[index];
    const bool is_layer = ir::multiply_adds(node(index)) != 0;
    const bool follows = is_layer || any_of(op.inputs, follows_layer);
    // The activations and sums after a last layer stay with it, since an NPU takes them too.
    const bool leaves_npu =
        node(index).is_one_of<ir::Dequantize, ir::Transpose, ir::Softmax, ir::ArgMax, ir::Gather>();
    const bool late =
        !is_layer && !any_of(op.outputs, feeds_layer) && (leaves_npu || any_of(op.inputs, is_late));
    for (const TensorId id : op.outputs) {
      follows_layer[id] = follows;
      is_late[id] = late;
    }
    stages[late ? 2 : follows ? 1 : 0].push_back(std::move(op));
  }
  operators.clear();
  for (std::vector<Operator>& stage : stages) std::ranges::move(stage, back_inserter(operators));
}

}  // namespace npuforge::compiler
