#pragma once

#include <vector>

#include "ir/graph.h"
#include "kernels/micro/line_kernels.h"

namespace npuforge::reference {

/// Where each output row (`axis` 0) or column (1) of an Interpolate lies in its input. A distance
/// may be negative.
std::vector<kernels::BlendedRow::Between> places_along(const ir::Node& node, size_t axis);

}  // namespace npuforge::reference
