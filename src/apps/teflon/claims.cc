#include "apps/teflon/claims.h"

#include <algorithm>
#include <set>

#include "apps/teflon/fragment.h"
#include "base/error.h"

namespace npuforge::teflon {
namespace {

/// Refuses what npuforge could run, but only more slowly than TFLite.
void expect_gain(const ir::Node& node) {
  if (!numeric::is_8_bit(node.input().type) && !numeric::is_8_bit(node.output().type)) {
    base::reject("it works on {}, and only 8-bit operators are taken", name_of(node.input().type));
  }
  const auto is_constant = [&](ir::TensorId id) { return node.tensors()[id].is_constant(); };
  if (std::ranges::all_of(node.op().inputs, is_constant)) {
    base::reject("its inputs are constants, so TFLite need not repeat it in every run");
  }
}

struct Verdict {
  std::string reason;  ///< why the node is left to TFLite; empty if it is not
  bool multiplies = false;
};

std::vector<Verdict> judge(std::span<const Node> nodes, const tflite::StoredTensors& tensors,
                           const std::string& target) {
  std::vector<Verdict> verdicts(nodes.size());
  std::vector<size_t> readable;
  std::set<ir::TensorId> unread;
  tflite::GraphReader reader(tensors);
  ir::Graph& graph = reader.graph();
  for (size_t i = 0; i < nodes.size(); ++i) {
    try {
      if (!nodes[i].understood) base::reject("this operator is not supported");
      ir::Operator op = reader.read(nodes[i].op);
      expect_gain(ir::Node(graph.tensors, op));
      for (const ir::TensorId id : op.inputs) unread.erase(id);
      unread.insert(op.outputs.begin(), op.outputs.end());
      graph.operators.push_back(std::move(op));
      readable.push_back(i);
    } catch (const Error& refusal) {
      verdicts[i].reason = refusal.what();
    }
  }
  if (readable.empty()) return verdicts;

  // Where an operator goes depends on its neighbours, so the compiler sees them all at once.
  graph.outputs.assign(unread.begin(), unread.end());
  const std::vector<OperatorInfo> placement = compile_fragment(graph, target).operators();
  for (size_t i = 0; i < readable.size(); ++i) {
    verdicts[readable[i]] = {placement.at(i).reason, placement.at(i).multiply_adds != 0};
  }
  return verdicts;
}

}  // namespace

std::vector<int32_t> claim_nodes(std::span<const Node> nodes, const tflite::StoredTensors& tensors,
                                 const Settings& settings) {
  const std::vector<Verdict> verdicts = judge(nodes, tensors, settings.target);
  std::vector<int32_t> claimed;
  bool leaves_layers = false;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const auto& [reason, multiplies] = verdicts[i];
    if (reason.empty()) claimed.push_back(nodes[i].index);
    if (!reason.empty() && multiplies) leaves_layers = true;
    if (settings.verbose) {
      log(describe(nodes[i], tensors) +
          (reason.empty() ? ": taken" : ": left to TFLite: " + reason));
    }
  }
  // A delegate that does little of the work must not pass for one that does it all.
  if (settings.verbose || leaves_layers || (claimed.empty() && !nodes.empty())) {
    log(fmt::format("{} takes {} of {} operators{}", settings.description, claimed.size(),
                    nodes.size(), settings.verbose ? "" : "; TEFLON_DEBUG=verbose tells why"));
  }
  return claimed;
}

std::string describe(const Node& node, const tflite::StoredTensors& tensors) {
  return ir::describe_operator(node.index, node.op.type, tflite::layer_name(node.op, tensors));
}

}  // namespace npuforge::teflon
