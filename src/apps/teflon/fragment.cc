#include "apps/teflon/fragment.h"

#include <set>

#include "ir/verifier.h"
#include "npuforge/model.h"

namespace npuforge::teflon {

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

}  // namespace npuforge::teflon
