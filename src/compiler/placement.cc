#include "compiler/placement.h"

#include <algorithm>
#include <set>
#include <utility>

#include "ir/weighted_layer.h"

namespace npuforge::compiler {
namespace {

bool has_multiply_adds(std::span<const runtime::SourceOperator> operators) {
  return std::ranges::any_of(operators, [](const auto& op) { return op.multiply_adds != 0; });
}

/// An ADD between two CPU layers would cost two transfers and a step of accuracy, and save nothing.
void return_crumbs_to_the_cpu(std::span<runtime::SourceOperator> placement) {
  if (!has_multiply_adds(placement)) return;
  for (auto first = placement.begin(); first != placement.end();) {
    const auto end = std::find_if(first, placement.end(),
                                  [&](const auto& op) { return op.on_npu != first->on_npu; });
    const std::span run(std::exchange(first, end), end);
    if (!run[0].on_npu || has_multiply_adds(run)) continue;
    for (runtime::SourceOperator& op : run) {
      op.on_npu = false;
      op.reason =
          "no layer next to it is on the NPU, and alone it would cost more in transfers than it "
          "saves";
    }
  }
}

/// Why an operator that the NPU could run is better left where its operands are. `on_device` has
/// the results of the current run of NPU operators.
std::string reason_to_stay(const ir::Node& node, const std::set<ir::TensorId>& on_device,
                           bool has_layers) {
  if (std::ranges::any_of(node.op().inputs,
                          [&](ir::TensorId id) { return on_device.contains(id); }))
    return "";
  const bool is_float = numeric::is_float(node.output().type);
  if (node.as<ir::Reshape>()) {
    // Float layers come between reshapes, which must not cut a run of them.
    const bool is_inside_a_run = is_float && !on_device.empty();
    return is_inside_a_run ? "" : "its input is on the CPU, and a reshape gains nothing by moving";
  }
  if (!is_float || !has_layers || ir::multiply_adds(node) != 0) return "";
  return "its operands are on the CPU, where it keeps float32's range and saves a transfer";
}

}  // namespace

std::vector<runtime::SourceOperator> place(const ir::Graph& graph, const Backend* backend) {
  std::vector<runtime::SourceOperator> placement;
  std::set<ir::TensorId> on_device;  // results of the current run of NPU operators
  const bool has_layers = std::ranges::any_of(graph.operators, [&](const ir::Operator& op) {
    return ir::multiply_adds({graph.tensors, op}) != 0;
  });
  for (const ir::Operator& op : graph.operators) {
    const ir::Node node(graph.tensors, op);
    runtime::SourceOperator& placed = placement.emplace_back(runtime::SourceOperator{
        .name = op.name,
        .type = op.source_type.empty() ? std::string(ir::name_of(op.operation)) : op.source_type,
        .multiply_adds = ir::multiply_adds(node)});
    if (backend && !node.is_one_of<ir::If, ir::While, ir::Label, ir::Jump>()) {
      placed.reason = backend->refusal(node).value_or("");
      if (placed.reason.empty()) placed.reason = reason_to_stay(node, on_device, has_layers);
      placed.on_npu = placed.reason.empty();
    }
    if (placed.on_npu) {
      if (!node.as<ir::Reshape>() || on_device.contains(op.inputs[0]))
        on_device.insert(op.outputs.begin(), op.outputs.end());
    } else {
      on_device.clear();
      for (const ir::TensorId id : op.inputs)
        placed.weight_bytes += graph.tensors[id].constant.size();
    }
  }
  return_crumbs_to_the_cpu(placement);
  return placement;
}

std::vector<Partition> find_partitions(const ir::Graph& graph,
                                       std::span<const runtime::SourceOperator> placement,
                                       bool isolate) {
  std::vector<Partition> partitions;
  for (uint32_t index = 0; index < placement.size(); ++index) {
    if (!placement[index].on_npu) continue;
    if (isolate || index == 0 || !placement[index - 1].on_npu) partitions.emplace_back();
    partitions.back().operators.push_back(index);
  }

  std::vector<size_t> last_reader(graph.tensors.size());
  for (size_t index = 0; index < graph.operators.size(); ++index) {
    for (const ir::TensorId id : graph.operators[index].inputs) last_reader[id] = index;
  }
  for (const ir::TensorId id : graph.outputs) last_reader[id] = SIZE_MAX;

  for (Partition& partition : partitions) {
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
        if (isolate || last_reader[id] > partition.operators.back())
          partition.outputs.push_back(id);
      }
    }
  }
  return partitions;
}

}  // namespace npuforge::compiler
