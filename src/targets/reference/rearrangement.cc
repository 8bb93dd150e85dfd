// Operators whose output is one walk through their input.
#include "targets/reference/operators.h"

namespace npuforge::reference::general {
namespace {

/// `first` is the element where the walk starts.
RangeKernel rearrange(const ir::Node& node, const StridedWalk& walk, size_t first = 0) {
  return {walk.count(),
          [walk, first, size = size_of(node.input().type)](const Operands& operands, Range range) {
            walk.gather(operands.inputs[0] + first * size, size, range,
                        operands.outputs[0] + range.begin * size);
          }};
}

}  // namespace

RangeKernel make(const ir::Node& node, const ir::Transpose& transpose) {
  const ir::Shape& shape = node.input().shape;
  const std::vector<size_t> strides = row_major_strides(shape);
  StridedWalk walk;
  for (const int32_t axis : transpose.permutation) walk.append(shape[axis], strides[axis]);
  return rearrange(node, walk);
}

RangeKernel make(const ir::Node& node, const ir::Slice& slice) {
  const std::vector<size_t> strides = row_major_strides(node.input().shape);
  StridedWalk walk;
  size_t first = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    walk.append(slice.size[axis], strides[axis] * (slice.step.empty() ? 1 : slice.step[axis]));
    first += slice.start[axis] * strides[axis];
  }
  return rearrange(node, walk, first);
}

RangeKernel make(const ir::Node& node, const ir::Reverse& reverse) {
  const ir::Shape& shape = node.input().shape;
  const std::vector<size_t> strides = row_major_strides(shape);
  StridedWalk walk;
  for (int32_t axis = 0; axis < std::ssize(shape); ++axis)
    walk.append(shape[axis], axis == reverse.axis ? -strides[axis] : strides[axis]);
  return rearrange(node, walk, (shape[reverse.axis] - 1) * strides[reverse.axis]);
}

RangeKernel make(const ir::Node& node, const ir::Tile& tile) {
  const ir::Shape& shape = node.input().shape;
  const std::vector<size_t> strides = row_major_strides(shape);
  StridedWalk walk;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    walk.append(tile.multiples[axis], 0);
    walk.append(shape[axis], strides[axis]);
  }
  return rearrange(node, walk);
}

}  // namespace npuforge::reference::general
