#pragma once

#include <vector>

#include "compiler/backend.h"

namespace npuforge::compiler {

/// Decides where each operator runs. Without a backend, all are on the host and none has a reason.
std::vector<runtime::SourceOperator> place(const ir::Graph& graph, const Backend* backend);

/// The order in which the operators run: the Graph's, but that none of the host's stands between
/// two of the NPU's without need. With `isolate`, jumps or variables it is just the Graph's.
std::vector<uint32_t> order_operators(const ir::Graph& graph,
                                      std::span<const runtime::SourceOperator> placement,
                                      bool isolate);

/// The runs of NPU operators, in that order. With `isolate`, each operator is a run of its own and
/// every result goes back to the host.
std::vector<Partition> find_partitions(const ir::Graph& graph,
                                       std::span<const runtime::SourceOperator> placement,
                                       bool isolate);

}  // namespace npuforge::compiler
