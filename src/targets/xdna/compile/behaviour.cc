#include "targets/xdna/compile/behaviour.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "targets/xdna/hw/array.h"

namespace npuforge::xdna {
namespace {

using Bytes = std::vector<uint8_t>;

/// A node with buffers of its own, so that a kernel which scribbles on an input harms no other.
struct Stage {
  explicit Stage(const Node& of) : node(of) {
    for (const ArraySpec& spec : node.inputs) inputs.emplace_back(spec.bytes());
    for (const ArraySpec& spec : node.outputs) outputs.emplace_back(spec.bytes());
    for (const numeric::Scalar& parameter : node.parameters) words.push_back(parameter.word());
    if (node.is_kernel()) function = node.kernel.instantiate();
  }

  void run() {
    if (function) {
      std::vector<base::ByteSpan> buffers(inputs.begin(), inputs.end());
      buffers.insert(buffers.end(), outputs.begin(), outputs.end());
      return base::within(node.name, [&] { function({buffers, words}); });
    }
    Bytes whole;
    for (const Bytes& input : inputs) whole.insert(whole.end(), input.begin(), input.end());
    const uint8_t* next = whole.data();
    for (Bytes& output : outputs) {
      std::copy_n(next, output.size(), output.data());
      next += output.size();
    }
  }

  const Node& node;
  std::vector<Bytes> inputs;
  std::vector<Bytes> outputs;
  std::vector<uint32_t> words;
  KernelFunction function;
};

void transfer(const Walk& walk, uint8_t* host, uint8_t* dense, Direction direction) {
  std::vector<Run> runs;
  append_runs(walk, runs);
  for (const auto [begin, end] : runs) {
    uint8_t* const place = host + begin * kWordBytes;
    const int64_t bytes = (end - begin) * kWordBytes;
    if (direction == Direction::kMm2s) {
      std::copy_n(place, bytes, dense);
    } else {
      std::copy_n(dense, bytes, place);
    }
    dense += bytes;
  }
}

/// The start of each of the graph's buffers.
std::vector<uint8_t*> bind_arguments(const Graph& graph, std::span<const base::ByteSpan> given) {
  const std::vector<int> arguments = graph.arguments();
  if (given.size() != arguments.size())
    base::reject("it takes {} buffers, but {} are given", arguments.size(), given.size());
  std::vector<uint8_t*> hosts(graph.buffers().size());
  for (size_t index = 0; index < given.size(); ++index) {
    const HostBuffer& buffer = graph.buffers()[arguments[index]];
    if (std::ssize(given[index]) != buffer.spec.bytes())
      base::reject("{} is {} and needs {} bytes, but the buffer has {}", buffer.name,
                   buffer.spec.to_string(), buffer.spec.bytes(), given[index].size());
    hosts[arguments[index]] = given[index].data();
  }
  return hosts;
}

}  // namespace

void run_directly(const Graph& graph, std::span<const base::ByteSpan> arguments) {
  const std::vector<uint8_t*> hosts = bind_arguments(graph, arguments);
  std::map<int, Stage> stages;
  int64_t turns = 0;
  for (const int index : graph.order())
    turns = std::max(turns, stages.emplace(index, graph.nodes()[index]).first->second.node.turns);
  const auto result = [&](End source) -> Bytes& {
    return stages.at(source.node).outputs[source.port];
  };

  for (int64_t turn = 0; turn < turns; ++turn) {
    for (const int index : graph.order()) {
      Stage& stage = stages.at(index);
      if (turn >= stage.node.turns) continue;
      for (size_t port = 0; port < stage.inputs.size(); ++port) {
        if (const End source = stage.node.sources[port]; source.is_host()) {
          const Piece& piece = graph.reads()[source.port][turn];
          transfer(piece.walk, hosts[piece.buffer], stage.inputs[port].data(), Direction::kMm2s);
        } else {
          stage.inputs[port] = result(source);
        }
      }
      stage.run();
    }
    for (const auto& [source, pieces] : graph.writes())
      if (turn < std::ssize(pieces))
        transfer(pieces[turn].walk, hosts[pieces[turn].buffer], result(source).data(),
                 Direction::kS2mm);
  }
}

void try_on_zeros(const Node& node) { Stage(node).run(); }

}  // namespace npuforge::xdna
