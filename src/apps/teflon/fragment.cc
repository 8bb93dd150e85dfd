#include "apps/teflon/fragment.h"

#include <algorithm>
#include <set>

#include "ir/verifier.h"
#include "npuforge/model.h"
#include "targets/reference/evaluation.h"

namespace npuforge::teflon {

tflite::GraphReader folding_reader(const tflite::StoredTensors& tensors) {
  return tflite::GraphReader(tensors, reference::evaluate_constants);
}

Program compile_fragment(ir::Graph& graph, const std::string& target) {
  std::set<ir::TensorId> present;
  for (const ir::Operator& op : graph.operators) {
    for (const ir::TensorId id : op.inputs) {
      if (!graph.tensors[id].is_constant() && present.insert(id).second) graph.inputs.push_back(id);
    }
    present.insert(op.outputs.begin(), op.outputs.end());
  }
  ir::verify(graph);
  return Model("the delegated operators", std::make_shared<const ir::Graph>(graph))
      .compile({.target = target});
}

OperatorRange append(std::vector<ir::Operator> operators, ir::Graph& graph) {
  const size_t begin = graph.operators.size();
  std::ranges::move(operators, std::back_inserter(graph.operators));
  return {begin, graph.operators.size()};
}

Verdict verdict_on(OperatorRange range, std::span<const OperatorInfo> placement) {
  const auto parts = placement.subspan(range.begin, range.end - range.begin);
  const auto multiplies = [](const OperatorInfo& part) { return part.multiply_adds != 0; };
  Verdict verdict{.multiplies = std::ranges::any_of(parts, multiplies)};
  for (const OperatorInfo& part : parts) {
    // The reshapes around a product may stay on the host.
    if (verdict.reason.empty() && multiplies(part) == verdict.multiplies)
      verdict.reason = part.reason;
  }
  return verdict;
}

}  // namespace npuforge::teflon
