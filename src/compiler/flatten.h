#pragma once

#include "ir/graph.h"

namespace npuforge::compiler {

/// The operators with every If and While replaced by its Regions' operators, labels, jumps and
/// copies. Tensors are then no longer written only once.
std::vector<ir::Operator> flatten(const ir::Graph& graph, int32_t max_loop_iterations);

}  // namespace npuforge::compiler
