#include "apps/teflon/partition.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "apps/teflon/claims.h"
#include "base/error.h"

namespace npuforge::teflon {

Partition::Partition(Settings settings, std::vector<Node> sources, std::vector<Node> nodes,
                     std::vector<int32_t> outputs)
    : settings_(std::move(settings)),
      sources_(std::move(sources)),
      nodes_(std::move(nodes)),
      outputs_(std::move(outputs)) {}

void Partition::prepare(InterpreterTensors& tensors, int threads) {
  if (outputs_.empty()) return;  // leftovers of a converter, whose results nobody reads
  if (!is_current(tensors, threads)) {
    compiled_.reset();
    compiled_ = compile(tensors, threads);
  }
  for (const auto& [tensor, shape] : compiled_->outputs) tensors.resize(tensor, shape);
}

bool Partition::is_current(const InterpreterTensors& tensors, int threads) const {
  const auto is_unchanged = [&](const Port& port) {
    return tensors.shape(port.tensor) == port.shape;
  };
  return compiled_ && compiled_->session.threads() == threads &&
         std::ranges::all_of(compiled_->premises, is_unchanged);
}

Partition::Compiled Partition::compile(const InterpreterTensors& tensors, int threads) const {
  tflite::GraphReader reader = folding_reader(tensors);
  ir::Graph& graph = reader.graph();
  for (const Node& source : sources_) {
    try {
      reader.lower(source.op);
    } catch (const Error&) {
      // A result that does not fold is an input, which the interpreter supplies.
    }
  }
  std::vector<OperatorRange> ranges;
  for (const Node& node : nodes_) {
    ranges.push_back(append(
        base::within(describe(node, tensors), [&] { return reader.lower(node.op); }), graph));
  }
  graph.outputs = reader.tensors(outputs_);
  Session session(compile_fragment(graph, settings_.target),
                  {.device = settings_.device, .threads = threads});
  log_placement(session, ranges, tensors);

  const auto ports = [&](std::span<const ir::TensorId> ids) {
    std::vector<Port> result;
    for (const ir::TensorId id : ids)
      result.push_back({reader.index_of(id), graph.tensors[id].shape});
    return result;
  };
  return {std::move(session), ports(graph.inputs), ports(graph.outputs), premises(tensors)};
}

std::vector<Partition::Port> Partition::premises(const InterpreterTensors& tensors) const {
  std::vector<Port> ports;
  std::set<int32_t> seen{-1};
  for (const std::vector<Node>* list : {&sources_, &nodes_}) {
    for (const Node& node : *list) {
      for (const int32_t tensor : node.op.inputs) {
        if (seen.insert(tensor).second) ports.push_back({tensor, tensors.shape(tensor)});
      }
      if (list == &nodes_) seen.insert(node.op.outputs.begin(), node.op.outputs.end());
    }
  }
  return ports;
}

/// A node cannot be handed back to TFLite. If new shapes no longer fit the NPU, our CPU runs it.
void Partition::log_placement(const Session& session, std::span<const OperatorRange> ranges,
                              const InterpreterTensors& tensors) const {
  const std::vector<OperatorInfo> placement = session.program().operators();
  size_t lost_layers = 0;
  for (size_t i = 0; i < nodes_.size(); ++i) {
    const Verdict placed = verdict_on(ranges[i], placement);
    if (placed.reason.empty()) continue;
    if (placed.multiplies) ++lost_layers;
    if (settings_.verbose) log(describe(nodes_[i], tensors) + ": on the CPU: " + placed.reason);
  }
  if (settings_.verbose) {
    std::string inputs;
    for (const TensorInfo& input : session.program().inputs())
      inputs += " " + input.type_and_shape();
    log(fmt::format("compiled the partition at operator {} for{} (operators: {}; threads: {})",
                    nodes_.front().index, inputs, nodes_.size(), session.threads()));
  } else if (lost_layers != 0) {
    log(fmt::format(
        "at these shapes {} leaves {} of its layers to the CPU; TEFLON_DEBUG=verbose tells why",
        settings_.description, lost_layers));
  }
}

void Partition::run(const InterpreterTensors& tensors) {
  if (outputs_.empty()) return;
  if (!compiled_)
    base::fail("the delegated operators are not compiled; allocate the tensors first");
  Session& session = compiled_->session;
  const std::vector<Port>& inputs = compiled_->inputs;
  const std::vector<Port>& outputs = compiled_->outputs;
  // GCC 12 turns std::ranges::copy into a loop over single bytes, which is 5% of a small model.
  for (size_t i = 0; i < inputs.size(); ++i) {
    const base::ByteSpan input = session.input(i);
    std::memcpy(input.data(), tensors.bytes(inputs[i].tensor, input.size()), input.size());
  }
  session.run();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const base::ByteView result = session.output(i);
    std::memcpy(tensors.bytes(outputs[i].tensor, result.size()), result.data(), result.size());
  }
}

}  // namespace npuforge::teflon
