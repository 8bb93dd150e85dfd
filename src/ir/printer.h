#pragma once

#include <string>

#include "ir/graph.h"

namespace npuforge::ir {

/// "%7 = CONV_2D(%3, %4, %5) uint8[1,8,8,16] stride=[1,1] ...", on one line.
std::string to_string(const Node& node);

/// What the user's model calls the operator, or else what the Graph does.
std::string type_of(const Operator& op);

}  // namespace npuforge::ir
