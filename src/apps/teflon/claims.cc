#include "apps/teflon/claims.h"

#include <algorithm>
#include <set>

#include "apps/teflon/fragment.h"
#include "base/error.h"
#include "formats/tflite/operator_readers.h"

namespace npuforge::teflon {
namespace {

/// Operators may be taken only once, but a Graph has no empty tensors. So what follows a search,
/// which in some run may find nothing, stays with TFLite.
class SearchResults {
 public:
  /// Whether the node is a search or depends on one. Nodes must come in order.
  bool include(const tflite::StoredOperator& op) {
    const bool included =
        op.type == "WHERE" || op.type.starts_with("NON_MAX_SUPPRESSION") ||
        std::ranges::any_of(op.inputs, [&](int32_t tensor) { return tensors_.contains(tensor); });
    if (included) tensors_.insert(op.outputs.begin(), op.outputs.end());
    return included;
  }

 private:
  std::set<int32_t> tensors_;
};

/// Refuses what the importer of files accepts for want of another way.
void expect_known_shape(const tflite::StoredOperator& op, tflite::GraphReader& reader) {
  if (op.type != "TRANSPOSE_CONV") return;
  const ir::TensorId shape = reader.tensors(std::span(op.inputs).first(1))[0];
  if (!reader.graph().tensors[shape].is_constant())
    base::reject("only a run gives the shape of its output");
}

std::vector<Verdict> judge(std::span<const Node> nodes, const InterpreterTensors& tensors,
                           const std::string& target) {
  std::vector<Verdict> verdicts(nodes.size());
  std::vector<OperatorRange> ranges(nodes.size());
  SearchResults search_results;
  tflite::GraphReader reader = folding_reader(tensors);
  ir::Graph& graph = reader.graph();
  for (size_t i = 0; i < nodes.size(); ++i) {
    const tflite::StoredOperator& op = nodes[i].op;
    try {
      if (search_results.include(op) && tflite::find_reader(op.type))
        base::reject("it follows a search, so its input may be empty");
      std::vector<ir::Operator> operators = reader.lower(op);
      expect_known_shape(op, reader);
      if (std::ranges::all_of(op.inputs, [&](int32_t tensor) {
            return tensor == -1 || tensors.is_constant(tensor);
          }))
        base::reject("its inputs are constants, so TFLite need not repeat it in every run");
      if (operators.empty() && has_npu(target))
        base::reject("it follows from constants and shapes");
      ranges[i] = append(std::move(operators), graph);
    } catch (const Error& refusal) {
      verdicts[i].reason = refusal.what();
    }
  }
  if (graph.operators.empty() || !has_npu(target)) return verdicts;

  // Where an operator goes depends on its neighbours, so the compiler sees them all at once.
  std::set<ir::TensorId> unread;
  for (const ir::Operator& op : graph.operators) {
    for (const ir::TensorId id : op.inputs) unread.erase(id);
    unread.insert(op.outputs.begin(), op.outputs.end());
  }
  graph.outputs.assign(unread.begin(), unread.end());
  const std::vector<OperatorInfo> placement = compile_fragment(graph, target).operators();
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (verdicts[i].reason.empty()) verdicts[i] = verdict_on(ranges[i], placement);
  }
  return verdicts;
}

}  // namespace

std::vector<int32_t> claim_nodes(std::span<const Node> nodes, const InterpreterTensors& tensors,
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
