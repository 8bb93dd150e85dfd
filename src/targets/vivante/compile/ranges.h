// Concatenations and slices whose parts are ranges of their whole's bytes, and so need no job.
#pragma once

#include <optional>

#include "ir/graph.h"

namespace npuforge::vivante {

struct RangeLayouts {
  bool interleaved = false;  ///< the axis is the outermost one that is longer than 1
  bool planar = false;       ///< the axis is the last
};

/// The one axis along which a Concatenate joins or a Slice cuts; nothing for a Slice with steps or
/// along several.
std::optional<size_t> range_axis(const ir::Node& node);

RangeLayouts range_layouts(const ir::Node& node);

}  // namespace npuforge::vivante
