#pragma once

#include <vector>

#include "targets/xdna/compile/graph.h"

namespace npuforge::xdna {

/// All that one output feeds. With several sinks it is a broadcast.
struct Link {
  End source;
  std::vector<End> sinks;
};

/// Host reads of the same pieces become one link. An output that nothing uses has none.
std::vector<Link> links_of(const Graph& graph);

}  // namespace npuforge::xdna
