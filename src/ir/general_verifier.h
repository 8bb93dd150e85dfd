// The types of the operations that work on stored values. Private to this folder.
#pragma once

#include "ir/graph.h"

namespace npuforge::ir {

void expect_type(const Tensor& tensor, ElementType type);

/// False, with nothing checked, for an operator that works on quantised or float32 values alone.
bool verify_general_types(const Node& node);

}  // namespace npuforge::ir
