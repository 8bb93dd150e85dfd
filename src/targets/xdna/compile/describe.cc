#include "targets/xdna/compile/describe.h"

#include <fmt/core.h>

namespace npuforge::xdna {
namespace {

constexpr const char* kHostInput = "ITin";
constexpr const char* kHostOutput = "ITout";

Metadata::Port port_of(std::string name, std::string direction, const ArraySpec& spec) {
  return {.name = std::move(name),
          .direction = std::move(direction),
          .shape = spec.shape,
          .dtype = std::string(name_of(spec.type))};
}

Metadata::Kernel buffer_of(std::string name, TileKind kind, const ArraySpec& spec) {
  return {.name = std::move(name),
          .function = "buffer",
          .kind = kind,
          .shape = spec.shape,
          .dtype = std::string(name_of(spec.type))};
}

Metadata::Kernel kernel_of(const Node& node, Tile tile) {
  Metadata::Kernel kernel{.name = node.name, .function = node.kernel.name, .tile = tile};
  if (!node.is_kernel())
    kernel = buffer_of(node.name, TileKind::kMemory,
                       (node.kind == Node::Kind::kConcat ? node.outputs : node.inputs)[0]);
  for (int port = 0; port < std::ssize(node.inputs); ++port)
    kernel.ports.push_back(port_of(node.input_name(port), "in", node.inputs[port]));
  for (int port = 0; port < std::ssize(node.outputs); ++port)
    kernel.ports.push_back(port_of(node.output_name(port), "out", node.outputs[port]));
  for (size_t index = 0; index < node.parameters.size(); ++index)
    kernel.ports.push_back(
        {.name = node.kernel.parameters[index].name,
         .direction = "in",
         .is_parameter = true,
         .c_type = std::string(numeric::c_name_of(node.parameters[index].type())),
         .value = node.parameters[index].value()});
  return kernel;
}

class Describer {
 public:
  explicit Describer(const Graph& graph) : graph_(graph), metadata_{graph.name()} {}

  Metadata run(const Layout& layout) {
    for (const int index : graph_.arguments()) {
      const HostBuffer& buffer = graph_.buffers()[index];
      metadata_.kernels.push_back(buffer_of(buffer.name, TileKind::kShim, buffer.spec));
      metadata_.kernels.back().ports = {port_of(kHostInput, "in", buffer.spec),
                                        port_of(kHostOutput, "out", buffer.spec)};
    }
    for (const int index : graph_.order()) {
      const Node& node = graph_.nodes()[index];
      metadata_.kernels.push_back(kernel_of(node, layout.tiles.at(index)));
      for (int port = 0; port < std::ssize(node.inputs); ++port) {
        const End source = node.sources[port];
        connect(end_of(source), {node.name, node.input_name(port)}, node.inputs[port],
                source.is_host() ? graph_.reads()[source.port][0].walk.offset : 0);
      }
      for (size_t parameter = 0; parameter < node.parameters.size(); ++parameter) {
        const Metadata::End user{"user", "write"};
        const Metadata::End port{node.name, node.kernel.parameters[parameter].name};
        const numeric::Scalar value = node.parameters[parameter];
        metadata_.connections.push_back(
            {user, port, std::string(numeric::c_name_of(value.type()))});
        metadata_.sequence.push_back({user, port, value.value()});
      }
    }
    for (const auto& [source, pieces] : graph_.writes())
      connect(end_of(source), {graph_.buffers()[pieces[0].buffer].name, kHostInput},
              graph_.nodes()[source.node].outputs[source.port], pieces[0].walk.offset);
    return std::move(metadata_);
  }

 private:
  Metadata::End end_of(End source) const {
    if (source.is_host()) return {graph_.source_name(source), kHostOutput};
    const Node& node = graph_.nodes()[source.node];
    return {node.name, node.output_name(source.port)};
  }

  void connect(const Metadata::End& source, const Metadata::End& sink, const ArraySpec& spec,
               int64_t host_word) {
    const std::string_view element =
        numeric::is_scalar_type(spec.type) ? numeric::c_name_of(spec.type) : name_of(spec.type);
    metadata_.connections.push_back({source, sink, fmt::format("{} *", element)});
    metadata_.sequence.push_back(
        {.source = source, .sink = sink, .offset = host_word * kWordBytes, .bytes = spec.bytes()});
  }

  const Graph& graph_;
  Metadata metadata_;
};

}  // namespace

Metadata metadata_of(const Graph& graph, const Layout& layout) {
  return Describer(graph).run(layout);
}

}  // namespace npuforge::xdna
