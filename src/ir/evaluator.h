#pragma once

#include <functional>

#include "ir/graph.h"

namespace npuforge::ir {

/// Computes the one output of a verified operator whose inputs are all constants. Empty if that is
/// a fault. It is how importers and passes reach the kernels, which lie in a later layer.
using Evaluator = std::function<base::SharedBytes(const Node&)>;

}  // namespace npuforge::ir
