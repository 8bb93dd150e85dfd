#pragma once

#include "ir/graph.h"

namespace npuforge::reference {

/// An ir::Evaluator.
base::SharedBytes evaluate_constants(const ir::Node& node);

}  // namespace npuforge::reference
