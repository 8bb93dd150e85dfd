#include "targets/xdna/compile/links.h"

#include <algorithm>

namespace npuforge::xdna {

std::vector<Link> links_of(const Graph& graph) {
  std::vector<Link> links;
  const auto connect = [&](End source, End sink) {
    const auto same = std::ranges::find_if(links, [&](const Link& link) {
      if (!source.is_host() || !link.source.is_host()) return link.source == source;
      return graph.reads()[link.source.port] == graph.reads()[source.port];
    });
    (same == links.end() ? links.emplace_back(Link{source}) : *same).sinks.push_back(sink);
  };
  for (const int node : graph.order()) {
    const std::vector<End>& sources = graph.nodes()[node].sources;
    for (int port = 0; port < std::ssize(sources); ++port) connect(sources[port], {node, port});
  }
  for (int index = 0; index < std::ssize(graph.writes()); ++index)
    connect(graph.writes()[index].source, {End::kHost, index});
  return links;
}

}  // namespace npuforge::xdna
