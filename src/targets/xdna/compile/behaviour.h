// A graph without the array: no placement, no DMA and no locks.
#pragma once

#include "base/bytes.h"
#include "targets/xdna/compile/graph.h"

namespace npuforge::xdna {

/// Calls new instances of the kernels turn by turn. `arguments` are as in `Graph::arguments`.
void run_directly(const Graph& graph, std::span<const base::ByteSpan> arguments);

/// Calls a new instance of a kernel once, on zeros.
void try_on_zeros(const Node& node);

}  // namespace npuforge::xdna
