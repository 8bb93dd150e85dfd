#include "targets/xdna/compile/graph.h"

#include <algorithm>

#include "base/error.h"
#include "targets/xdna/compile/signature.h"
#include "targets/xdna/hw/array.h"
#include "targets/xdna/vendor/overlay.h"

namespace npuforge::xdna {
namespace {

constexpr int64_t kMaxTurns = 1 << 20;

void check_whole_words(const ArraySpec& spec, const std::string& port) {
  if (spec.bytes() % kWordBytes != 0)
    base::reject("{} is {}, which has {} bytes, but a DMA moves words; use a multiple of {}", port,
                 spec.to_string(), spec.bytes(), kWordBytes);
}

}  // namespace

std::string Node::input_name(int port) const {
  if (is_kernel()) return kernel.buffers[port].name;
  return kind == Kind::kConcat ? fmt::format("MTin{}", port) : "MTin";
}

std::string Node::output_name(int port) const {
  if (is_kernel()) return kernel.buffers[inputs.size() + port].name;
  return kind == Kind::kSplit ? fmt::format("MTout{}", port) : "MTout";
}

Graph::Graph(std::string name) : name_(std::move(name)) {
  check_name(name_, "an application", "-.");
}

bool Graph::is_taken(const std::string& name) const {
  return std::ranges::count(nodes_, name, &Node::name) > 0 ||
         std::ranges::count(buffers_, name, &HostBuffer::name) > 0;
}

int Graph::add_buffer(std::string name, const ArraySpec& spec) {
  check_name(name, "a buffer");
  if (is_taken(name)) base::reject("the name {} is taken; give the buffer another", name);
  base::within(name, [&] { return spec.bytes(); });
  buffers_.push_back({std::move(name), spec});
  return static_cast<int>(buffers_.size()) - 1;
}

int Graph::add_node(Node node, bool is_named) {
  if (node.is_kernel()) check_kernel(node.kernel);
  const std::string stem = node.name;
  for (int number = 0; !is_named && (number == 0 || is_taken(node.name)); ++number)
    node.name = fmt::format("{}_{}", stem, number);
  check_name(node.name, "a kernel");
  if (is_taken(node.name)) base::reject("the name {} is taken; give the kernel another", node.name);
  if (node.row && (*node.row < kFirstComputeRow || *node.row >= kRows))
    base::reject("{} is pinned to row {}, but the compute tiles are in rows {} to {}", node.name,
                 *node.row, kFirstComputeRow, kRows - 1);
  nodes_.push_back(std::move(node));
  return static_cast<int>(nodes_.size()) - 1;
}

Piece Graph::piece_of(const Value& view) const {
  const HostBuffer& buffer = buffers_[view.buffer];
  Walk walk{.offset = view.offset};
  for (size_t axis = 0; axis < view.strides.size(); ++axis)
    walk.loops.push_back({view.spec.shape[axis], view.strides[axis]});
  walk.loops.push_back({static_cast<int64_t>(size_of(view.spec.type)), 1});
  const std::optional<Walk> words = in_words(walk);
  if (!words)
    base::reject(
        "the slice {} at byte {} of {} cuts through a word, but a DMA moves whole ones; let each "
        "run of it start and end at a multiple of {} bytes",
        view.spec.to_string(), view.offset, buffer.name, kWordBytes);
  return {view.buffer, *words};
}

void Graph::check_input(const Node& node, int port, const Value& input) const {
  const auto sink = [&] { return node.name + "." + node.input_name(port); };
  const auto source = [&] {
    return input.source.is_host() ? buffers_[input.buffer].name : source_name(input.source);
  };
  if (node.turns > 0) {
    const End before = node.sources[port];
    if (before.is_host() ? !input.source.is_host() : before != input.source)
      base::reject("{} was fed by {} and is now fed by {}, but its route is fixed; use a second {}",
                   sink(), source_name(before), source(),
                   node.is_kernel() ? "instance of the kernel" : "buffer in the memory tile");
    if (input.spec != node.inputs[port])
      base::reject("{} took {} and now gets {}, but its buffer is fixed; make all pieces alike",
                   sink(), node.inputs[port].to_string(), input.spec.to_string());
  }
  if (!input.source.is_host() && input.turn != node.turns)
    base::reject(
        "call {} of {} gets result {} of {}, but results flow in order and each is taken once; "
        "call both once in each turn of the loop",
        node.turns, node.name, input.turn, source());
  if (input.source.is_host() && buffers_[input.buffer].is_written)
    base::reject("{} reads {}, which is an output; pass the result on directly", sink(), source());
}

std::vector<Value> Graph::call(int index, std::span<const Value> inputs,
                               std::span<const double> parameters) {
  Node& node = nodes_[index];
  const int count = static_cast<int>(inputs.size());
  if (node.turns == kMaxTurns)
    base::reject("{} is called more than {} times; give it larger pieces", node.name, kMaxTurns);
  if (node.turns > 0 && inputs.size() != node.inputs.size())
    base::reject("{} was called with {} arrays and now gets {}", node.name, node.inputs.size(),
                 count);
  check_arity(node, inputs.size(), parameters.size());
  std::vector<numeric::Scalar> scalars = encode_parameters(node, parameters);
  std::vector<Piece> pieces(count);
  for (int port = 0; port < count; ++port) {
    check_input(node, port, inputs[port]);
    if (inputs[port].source.is_host()) pieces[port] = piece_of(inputs[port]);
  }

  if (node.turns == 0) {
    Node called = node;
    called.parameters = std::move(scalars);
    for (const Value& input : inputs) called.inputs.push_back(input.spec);
    called.outputs = base::within(node.name, [&] { return outputs_of(called); });
    for (int port = 0; port < std::ssize(called.outputs); ++port)
      check_whole_words(called.outputs[port], node.name + "." + called.output_name(port));
    for (const Value& input : inputs) {
      called.sources.push_back(input.source);
      if (!input.source.is_host()) continue;
      called.sources.back().port = static_cast<int>(reads_.size());
      reads_.emplace_back();
    }
    node = std::move(called);
    order_.push_back(index);
  }
  for (int port = 0; port < count; ++port) {
    if (!node.sources[port].is_host()) continue;
    buffers_[pieces[port].buffer].is_read = true;
    reads_[node.sources[port].port].push_back(std::move(pieces[port]));
  }

  std::vector<Value> results;
  results.reserve(node.outputs.size());
  for (int port = 0; port < std::ssize(node.outputs); ++port)
    results.push_back({.spec = node.outputs[port], .source = {index, port}, .turn = node.turns});
  ++node.turns;
  return results;
}

void Graph::write(const Value& destination, const Value& value) {
  if (!destination.source.is_host())
    base::reject("{} is a result, and only a host buffer can be written",
                 source_name(destination.source));
  HostBuffer& buffer = buffers_[destination.buffer];
  if (value.source.is_host())
    base::reject("{} is copied straight to {}; pass it through a kernel or the memory tile",
                 buffers_[value.buffer].name, buffer.name);
  if (buffer.is_read)
    base::reject("{} is both read and written, but DMAs run ahead of each other; write to another",
                 buffer.name);
  if (destination.spec.type != value.spec.type || destination.spec.bytes() != value.spec.bytes())
    base::reject("{} gives {}, but the slice of {} is {}; a DMA neither converts nor broadcasts",
                 source_name(value.source), value.spec.to_string(), buffer.name,
                 destination.spec.to_string());
  Piece piece = piece_of(destination);

  auto stream = std::ranges::find_if(writes_, [&](const HostWrite& write) {
    return write.source == value.source && std::ssize(write.pieces) == value.turn;
  });
  if (stream == writes_.end()) {
    if (value.turn > 0)
      base::reject("result {} of {} is written out of turn; write every result, in order",
                   value.turn, source_name(value.source));
    stream = writes_.insert(stream, {value.source});
  }
  stream->pieces.push_back(std::move(piece));
  buffer.is_written = true;
}

void Graph::check_overlaps() const {
  for (int buffer = 0; buffer < std::ssize(buffers_); ++buffer) {
    std::vector<std::vector<Walk>> walks(writes_.size());
    for (size_t index = 0; index < writes_.size(); ++index) {
      for (const Piece& piece : writes_[index].pieces)
        if (piece.buffer == buffer) walks[index].push_back(piece.walk);
      for (size_t earlier = 0; earlier < index; ++earlier)
        if (overlap(walks[earlier], walks[index]))
          base::reject("{} and {} write to the same part of {}, and either may come last",
                       source_name(writes_[earlier].source), source_name(writes_[index].source),
                       buffers_[buffer].name);
    }
  }
}

void Graph::check_complete() const {
  if (writes_.empty()) base::reject("the call graph writes no result to a host buffer");
  std::vector<bool> is_used(nodes_.size());
  const auto use = [&](End source, int64_t turns, End sink) {
    if (source.is_host()) return;
    is_used[source.node] = true;
    if (turns != nodes_[source.node].turns)
      base::reject("{} gives {} results, but {} takes only {}; the rest would block it",
                   source_name(source), nodes_[source.node].turns, sink_name(sink), turns);
  };
  for (int index = 0; index < std::ssize(writes_); ++index)
    use(writes_[index].source, std::ssize(writes_[index].pieces), {End::kHost, index});
  for (const int node : order_)
    for (int port = 0; port < std::ssize(nodes_[node].sources); ++port)
      use(nodes_[node].sources[port], nodes_[node].turns, {node, port});
  for (const int node : order_)
    if (!is_used[node])
      base::reject("nothing uses the results of {}; write them out, or drop the call",
                   nodes_[node].name);
  if (std::ssize(arguments()) > kMaxBuffers)
    base::reject("the call graph uses {} host buffers, but a call takes at most {}",
                 arguments().size(), kMaxBuffers);
  check_overlaps();
}

std::vector<int> Graph::arguments() const {
  std::vector<int> indexes;
  for (const auto role : {&HostBuffer::is_read, &HostBuffer::is_written})
    for (int index = 0; index < std::ssize(buffers_); ++index)
      if (buffers_[index].*role) indexes.push_back(index);
  return indexes;
}

std::string Graph::source_name(End source) const {
  if (source.is_host()) return buffers_[reads_[source.port].front().buffer].name;
  return nodes_[source.node].name + "." + nodes_[source.node].output_name(source.port);
}

std::string Graph::sink_name(End sink) const {
  if (sink.is_host()) return buffers_[writes_[sink.port].pieces.front().buffer].name;
  return nodes_[sink.node].name + "." + nodes_[sink.node].input_name(sink.port);
}

}  // namespace npuforge::xdna
