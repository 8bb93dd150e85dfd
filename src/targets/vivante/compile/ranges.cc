#include "targets/vivante/compile/ranges.h"

#include <algorithm>

namespace npuforge::vivante {

std::optional<size_t> range_axis(const ir::Node& node) {
  if (const auto* concatenate = node.as<ir::Concatenate>()) return concatenate->axis;
  const ir::Slice& slice = *node.as<ir::Slice>();
  const ir::Shape& shape = node.input().shape;
  if (shape.empty() || std::ranges::count(slice.step, 1) != std::ssize(slice.step)) return {};
  std::optional<size_t> cut;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (slice.size[axis] == shape[axis]) continue;
    if (cut) return std::nullopt;
    cut = axis;
  }
  return cut.value_or(0);
}

RangeLayouts range_layouts(const ir::Node& node) {
  const std::optional<size_t> axis = range_axis(node);
  if (!axis) return {};
  const ir::Shape& shape = node.output().shape;
  const auto outer = std::span(shape).first(*axis);
  return {std::ranges::count(outer, 1) == std::ssize(outer), *axis + 1 == shape.size()};
}

}  // namespace npuforge::vivante
