#pragma once

#include <string>

#include "ir/graph.h"
#include "npuforge/program.h"

namespace npuforge::teflon {

/// Compiles some of a model's operators. `graph` comes with its outputs; its inputs become the
/// activations that it reads and does not write.
Program compile_fragment(ir::Graph& graph, const std::string& target);

}  // namespace npuforge::teflon
