// A laid-out graph for others to read.
#pragma once

#include <string>

#include "targets/xdna/compile/layout.h"
#include "targets/xdna/vendor/metadata.h"

namespace npuforge::xdna {

/// Its sequence is that of the first turn.
Metadata metadata_of(const Graph& graph, const Layout& layout);

/// The column as an SVG image: tiles, ports, buffers and routes.
std::string draw(const Graph& graph, const Layout& layout);

}  // namespace npuforge::xdna
