#include "compiler/placement.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/error.h"
#include "ir/printer.h"
#include "ir/weighted_layer.h"

namespace npuforge::compiler {
namespace {

/// Host and NPU take turns, the host the even ones. Each operator gets the first turn of its side
/// in which its inputs are there, so that an NPU's runs are as few as they can be.
class Turns {
 public:
  Turns(const ir::Graph& graph, bool keep_order)
      : keep_order_(keep_order || !graph.variables.empty() ||
                    std::ranges::any_of(graph.operators,
                                        [](const ir::Operator& op) {
                                          return std::holds_alternative<ir::Label>(op.operation);
                                        })),
        of_tensor_(graph.tensors.size()) {}

  uint32_t earliest(const ir::Operator& op, bool on_npu) const {
    uint32_t turn = keep_order_ ? last_ : 0;
    for (const ir::TensorId id : op.inputs) turn = std::max(turn, of_tensor_[id]);
    return turn + (turn % 2 != static_cast<uint32_t>(on_npu) ? 1 : 0);
  }

  /// Operators come in the Graph's order.
  uint32_t take(const ir::Operator& op, bool on_npu) {
    last_ = earliest(op, on_npu);
    for (const ir::TensorId id : op.outputs) of_tensor_[id] = last_;
    return last_;
  }

  bool finds_an_input_on_the_npu(const ir::Operator& op) const {
    const uint32_t turn = earliest(op, true);
    return std::ranges::any_of(op.inputs, [&](ir::TensorId id) { return of_tensor_[id] == turn; });
  }

 private:
  bool keep_order_;
  std::vector<uint32_t> of_tensor_;
  uint32_t last_ = 0;
};

std::vector<uint32_t> turns_of(const ir::Graph& graph,
                               std::span<const runtime::SourceOperator> placement, bool isolate) {
  Turns turns(graph, isolate);
  std::vector<uint32_t> taken;
  for (const ir::Operator& op : graph.operators)
    taken.push_back(turns.take(op, placement[taken.size()].on_npu));
  return taken;
}

/// Words for the user, who knows operators only as the model has them.
class Reasons {
 public:
  explicit Reasons(const ir::Graph& graph) {
    for (const ir::Operator& op : graph.operators) {
      if (!op.source_type.empty() && !op.name.empty()) ++steps_[{op.source_type, op.name}];
    }
  }

  std::string of(const Refusal& refusal, const ir::Operator& op) const {
    return fmt::format("{} (here: {})", refusal.sentence,
                       refusal.value ? *refusal.value : kind_of(op));
  }

 private:
  /// The NPU may well run a Conv, and still not the transposition that comes with it.
  std::string kind_of(const ir::Operator& op) const {
    const auto found = steps_.find({op.source_type, op.name});
    const bool is_a_step = found != steps_.end() && found->second > 1;
    return (is_a_step ? "a step of " : "") + ir::type_of(op);
  }

  /// How many operators each of the model's has become, by its type and name.
  std::map<std::pair<std::string_view, std::string_view>, size_t> steps_;
};

/// An ADD between two CPU layers would cost two transfers and a step of accuracy, and save nothing.
void return_crumbs_to_the_cpu(const ir::Graph& graph,
                              std::span<runtime::SourceOperator> placement) {
  const std::vector<uint32_t> turns = turns_of(graph, placement, false);
  // Operators of one turn that share an activation form a group, named by one of them.
  std::vector<size_t> leader(placement.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto group_of = [&](size_t index) {
    while (leader[index] != index) index = leader[index] = leader[leader[index]];
    return index;
  };
  std::map<std::pair<ir::TensorId, uint32_t>, size_t> first_user;
  for (size_t index = 0; index < placement.size(); ++index) {
    for (const auto* ids : {&graph.operators[index].inputs, &graph.operators[index].outputs}) {
      for (const ir::TensorId id : *ids) {
        if (graph.tensors[id].is_constant()) continue;
        const size_t first = first_user.try_emplace({id, turns[index]}, index).first->second;
        leader[group_of(index)] = group_of(first);
      }
    }
  }
  std::vector<bool> has_multiply_adds(placement.size());
  for (size_t index = 0; index < placement.size(); ++index) {
    if (placement[index].multiply_adds != 0) has_multiply_adds[group_of(index)] = true;
  }
  for (size_t index = 0; index < placement.size(); ++index) {
    if (!placement[index].on_npu || has_multiply_adds[group_of(index)]) continue;
    placement[index].on_npu = false;
    placement[index].reason =
        "no layer next to it is on the NPU, and alone it would cost more in transfers than it "
        "saves";
  }
}

}  // namespace

std::vector<runtime::SourceOperator> place(const ir::Graph& graph, const Backend* backend) {
  std::vector<runtime::SourceOperator> placement;
  for (const ir::Operator& op : graph.operators) {
    placement.push_back({.name = op.name,
                         .type = ir::type_of(op),
                         .multiply_adds = ir::multiply_adds(ir::Node(graph.tensors, op))});
  }
  const bool has_multiply_adds =
      std::ranges::any_of(placement, [](const auto& op) { return op.multiply_adds != 0; });

  const Reasons reasons(graph);
  Turns turns(graph, false);
  for (size_t index = 0; backend && index < placement.size(); ++index) {
    const ir::Node node(graph.tensors, graph.operators[index]);
    runtime::SourceOperator& placed = placement[index];
    if (!node.is_one_of<ir::If, ir::While, ir::Label, ir::Jump>()) {
      if (const std::optional<Refusal> refusal = backend->refusal(node))
        placed.reason = reasons.of(*refusal, node.op());
      if (placed.reason.empty() && !turns.finds_an_input_on_the_npu(node.op())) {
        if (node.as<ir::Reshape>()) {
          placed.reason = "its input is on the CPU, and a reshape gains nothing by moving";
        } else if (has_multiply_adds) {
          placed.reason = backend->refusal_to_start_a_run(node).value_or("");
        }
      }
      placed.on_npu = placed.reason.empty();
    }
    turns.take(node.op(), placed.on_npu);
  }
  if (backend && has_multiply_adds) return_crumbs_to_the_cpu(graph, placement);
  for (size_t index = 0; index < placement.size(); ++index) {
    if (placement[index].on_npu) continue;
    for (const ir::TensorId id : graph.operators[index].inputs)
      placement[index].weight_bytes += graph.tensors[id].constant.size();
  }
  return placement;
}

std::vector<uint32_t> order_operators(const ir::Graph& graph,
                                      std::span<const runtime::SourceOperator> placement,
                                      bool isolate) {
  const std::vector<uint32_t> turns = turns_of(graph, placement, isolate);
  std::vector<uint32_t> order(turns.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t index) { return turns[index]; });
  return order;
}

std::vector<Partition> find_partitions(const ir::Graph& graph,
                                       std::span<const runtime::SourceOperator> placement,
                                       bool isolate) {
  std::vector<Partition> partitions;
  // For each tensor, how many partitions have ended when it is last read.
  std::vector<size_t> last_read(graph.tensors.size());
  bool is_open = false;
  for (const uint32_t index : order_operators(graph, placement, isolate)) {
    const bool on_npu = placement[index].on_npu;
    if (on_npu && (isolate || !is_open)) partitions.emplace_back();
    if (on_npu) partitions.back().operators.push_back(index);
    is_open = on_npu;
    for (const ir::TensorId id : graph.operators[index].inputs)
      last_read[id] = partitions.size() - (on_npu ? 1 : 0);
  }
  for (const ir::TensorId id : graph.outputs) last_read[id] = SIZE_MAX;

  for (size_t number = 0; number < partitions.size(); ++number) {
    Partition& partition = partitions[number];
    std::set<ir::TensorId> present;
    for (const uint32_t index : partition.operators) {
      const ir::Operator& op = graph.operators[index];
      for (const ir::TensorId id : op.inputs) {
        if (!graph.tensors[id].is_constant() && present.insert(id).second) {
          partition.inputs.push_back(id);
        }
      }
      for (const ir::TensorId id : op.outputs) {
        present.insert(id);
        if (isolate || last_read[id] > number) partition.outputs.push_back(id);
      }
    }
  }
  return partitions;
}

}  // namespace npuforge::compiler
