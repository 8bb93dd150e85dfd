#include "ir/general_shapes.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "ir/general_layer.h"
#include "ir/weighted_layer.h"

namespace npuforge::ir {
namespace {

void expect_elements(const Tensor& tensor, int64_t count) {
  if (tensor.elements() != count)
    base::reject("'{}' has {} elements, not {}", tensor.name, tensor.elements(), count);
}

void expect_scalars_from(const Node& node, size_t first) {
  for (size_t i = first; i < node.op().inputs.size(); ++i) expect_elements(node.input(i), 1);
}

void expect_shape(const Tensor& tensor, const Shape& shape) {
  if (tensor.shape == shape) return;
  base::reject("'{}' has the shape {}, not {}", tensor.name, to_string(tensor.shape),
               to_string(shape));
}

const Shape& shape_of_rank(const Tensor& tensor, size_t rank) {
  if (tensor.shape.size() != rank)
    base::reject("'{}' has {} dimensions, not {}", tensor.name, tensor.shape.size(), rank);
  return tensor.shape;
}

/// Of the rows that the indices pick.
Shape picked_shape(const Node& node) {
  const Shape& values = shape_of_rank(node.input(), 3);
  const int32_t count = shape_of_rank(node.input(1), 2)[1];
  expect_shape(node.input(1), {values[0], count});
  return {values[0], count, values[2]};
}

}  // namespace

void expect_inputs(const Node& node, size_t least, size_t most, size_t outputs) {
  const Operator& op = node.op();
  if (op.inputs.size() < least || op.inputs.size() > most || op.outputs.size() != outputs) {
    base::reject("it cannot have {} inputs and {} outputs", op.inputs.size(), op.outputs.size());
  }
}

size_t checked_axis(int32_t axis, const Shape& shape) {
  if (axis < 0 || axis >= std::ssize(shape))
    base::reject("the shape {} has no axis {}", to_string(shape), axis);
  return axis;
}

Shape broadcast_shape(const Node& node, size_t operands) {
  Shape result = node.input().shape;
  for (size_t operand = 1; operand < operands; ++operand) {
    const Shape before = result;
    Shape other = node.input(operand).shape;
    if (result.size() < other.size()) result.swap(other);
    for (size_t i = 0; i < other.size(); ++i) {
      int32_t& size = result[result.size() - other.size() + i];
      if (size != other[i] && size != 1 && other[i] != 1) {
        base::reject("the shapes {} and {} do not broadcast", to_string(before),
                     to_string(node.input(operand).shape));
      }
      size = std::max(size, other[i]);
    }
  }
  return result;
}

Shape pooled_shape(const Shape& image, std::array<int32_t, 2> size, const Sliding& sliding) {
  const auto [rows, columns] = window_over(image, size, sliding);
  for (size_t axis = 0; axis < 2; ++axis) {
    if (sliding.dilation[axis] != 1 ||
        std::max(sliding.pad_before[axis], sliding.pad_after[axis]) >= size[axis]) {
      base::reject("a pooling window can neither be dilated nor lie wholly in the padding");
    }
  }
  return {image[0], rows.output, columns.output, image[3]};
}

Shape infer(const Node& node, const Elementwise& operation) {
  const FunctionTraits& traits = traits_of(operation.function);
  const size_t inputs = traits.operands + traits.parameters;
  expect_inputs(node, operation.function == Function::kMultiply ? traits.operands : inputs, inputs);
  expect_scalars_from(node, traits.operands);
  return broadcast_shape(node, traits.operands);
}

Shape infer(const Node& node, const Lookup& /*lookup*/) {
  expect_inputs(node, 2, 2);
  expect_elements(node.input(1), node.input().type == ElementType::kInt8 ? 256 : 513);
  return node.input().shape;
}

Shape infer(const Node& node, const Map& /*map*/) {
  expect_inputs(node, 2, 2);
  expect_elements(node.input(1), size_of(node.input().type) == 1 ? 1 << 8 : 1 << 16);
  return node.input().shape;
}

Shape infer(const Node& node, const Rescale& /*rescale*/) {
  expect_inputs(node, 5, 5);
  const Shape& shape = node.input().shape;
  if (node.input(1).elements() != 1)
    expect_elements(node.input(1), shape.empty() ? 1 : shape.back());
  expect_elements(node.input(2), node.input(1).elements());
  expect_scalars_from(node, 3);
  return shape;
}

Shape infer(const Node& node, const Convolution& convolution) {
  expect_inputs(node, 5, kAddendInput + 1);
  for (const size_t zero_point : {3, 4}) expect_elements(node.input(zero_point), 1);
  const kernels::GeneralConvolution layer = general_layer_of(node).value();
  Shape shape{layer.batches};
  for (const auto& axis : std::span(layer.axes).last(convolution.stride.size()))
    shape.push_back(axis.output);
  shape.push_back(layer.output_channels);
  if (has_addend(node)) expect_elements(node.input(kAddendInput), element_count(shape));
  return shape;
}

Shape infer(const Node& node, const MatrixProduct& /*product*/) {
  expect_inputs(node, 4, 4);
  expect_scalars_from(node, 2);
  const kernels::GeneralConvolution layer = general_layer_of(node).value();
  return {layer.batches, layer.axes[2].output, layer.output_channels};
}

Shape infer(const Node& node, const Pool2d& pool) {
  const size_t inputs = pool.average ? 3 : 1;
  expect_inputs(node, inputs, inputs);
  expect_scalars_from(node, 1);
  return pooled_shape(node.input().shape, pool.size, pool.sliding);
}

Shape infer(const Node& node, const Fourier& /*fourier*/) {
  expect_inputs(node, 1, 2, 2);
  Shape shape = shape_of_rank(node.input(), 3);
  if (!std::has_single_bit<uint32_t>(shape[1]) || !std::has_single_bit<uint32_t>(shape[2]))
    base::reject("the sides {} and {} are not both powers of two", shape[1], shape[2]);
  if (node.op().inputs.size() == 2) {
    expect_shape(node.input(1), shape);
  } else {
    shape[2] = shape[2] / 2 + 1;
  }
  expect_shape(node.output(1), shape);
  return shape;
}

Shape infer(const Node& node, const Reduce& reduce) {
  expect_inputs(node, 1, 1);
  Shape shape = node.input().shape;
  shape[checked_axis(reduce.axis, shape)] = 1;
  return shape;
}

Shape infer(const Node& node, const Resize& resize) {
  constexpr int64_t kMaxNumerator = 1 << 11;  // keeps bilinear int8 within 32 bits
  expect_inputs(node, 1, 1);
  Shape shape = shape_of_rank(node.input(), 4);
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t numerator = resize.numerator[axis];
    const int64_t denominator = resize.denominator[axis];
    const int64_t offset = resize.offset[axis];
    const int64_t border = resize.border[axis];
    const int64_t span = (shape[axis + 1] - 1) * numerator - offset + border;
    if (std::min(numerator, denominator) < 1 || numerator > kMaxNumerator || offset < -numerator ||
        border >= numerator || span < 0 || span / denominator >= kMaxElements) {
      base::reject("the scale {}/{} with offset {} and border {} is out of range", numerator,
                   denominator, offset, border);
    }
    shape[axis + 1] = static_cast<int32_t>(span / denominator + 1);
  }
  return shape;
}

Shape infer(const Node& node, const Slice& slice) {
  expect_inputs(node, 1, 1);
  const Shape& shape = node.input().shape;
  bool valid = slice.start.size() == shape.size() && slice.size.size() == shape.size() &&
               (slice.step.empty() || slice.step.size() == shape.size());
  for (size_t axis = 0; valid && axis < shape.size(); ++axis) {
    const int64_t first = slice.start[axis];
    const int64_t last =
        first + (int64_t{slice.size[axis]} - 1) * (slice.step.empty() ? 1 : slice.step[axis]);
    valid =
        slice.size[axis] >= 1 && std::min(first, last) >= 0 && std::max(first, last) < shape[axis];
  }
  if (!valid) {
    base::reject("the shape {} has no part of size {} at {}", to_string(shape),
                 to_string(slice.size), to_string(slice.start));
  }
  return slice.size;
}

Shape infer(const Node& node, const Reverse& reverse) {
  expect_inputs(node, 1, 1);
  checked_axis(reverse.axis, node.input().shape);
  return node.input().shape;
}

Shape infer(const Node& node, const Tile& tile) {
  expect_inputs(node, 1, 1);
  Shape shape = node.input().shape;
  bool valid = tile.multiples.size() == shape.size();
  for (size_t axis = 0; valid && axis < shape.size(); ++axis) {
    valid = tile.multiples[axis] >= 1 && tile.multiples[axis] <= kMaxElements / shape[axis];
    if (valid) shape[axis] *= tile.multiples[axis];
  }
  if (!valid) {
    base::reject("the shape {} cannot be repeated {} times", to_string(node.input().shape),
                 to_string(tile.multiples));
  }
  return shape;
}

Shape infer(const Node& node, const Gather& /*gather*/) {
  expect_inputs(node, 2, 2);
  return picked_shape(node);
}

Shape infer(const Node& node, const Scatter& /*scatter*/) {
  expect_inputs(node, 3, 3);
  expect_shape(node.input(2), picked_shape(node));
  return node.input().shape;
}

Shape infer(const Node& node, const Interpolate& interpolate) {
  expect_inputs(node, 1, 1);
  const Shape& image = shape_of_rank(node.input(), 4);
  const auto [rows, columns] = interpolate.size;
  if (std::min(rows, columns) < 1 || std::max({rows, columns, image[1], image[2]}) > kMaxReach)
    base::reject("{} cannot be resized to {} by {}; a side has from 1 to {} pixels",
                 to_string(image), rows, columns, kMaxReach);
  return {image[0], rows, columns, image[3]};
}

Shape infer(const Node& node, const DetectBoxes& detect) {
  constexpr int32_t kMaxSlots = 1 << 16;  // thinning out takes the square of this
  expect_inputs(node, 3, 3, 4);
  const Shape& offsets = shape_of_rank(node.input(), 3);
  const int32_t anchors = offsets[1];
  expect_shape(node.input(), {1, anchors, std::max(offsets[2], 4)});
  const int32_t columns = shape_of_rank(node.input(1), 3)[2];
  expect_shape(node.input(1), {1, anchors, columns});
  expect_shape(node.input(2), {anchors, 4});
  if (detect.classes < 1 || (detect.classes != columns && detect.classes != columns - 1))
    base::reject("{} scores for each anchor do not match {} classes", columns, detect.classes);
  if (std::min(detect.max_boxes, detect.classes_per_box) < 1 || detect.boxes_per_class < 0 ||
      detect.slots() > kMaxSlots) {
    base::reject("{} boxes of {} classes each are not 1 to {} results", detect.max_boxes,
                 detect.classes_per_box, kMaxSlots);
  }
  const auto slots = static_cast<int32_t>(detect.slots());
  expect_shape(node.output(1), {1, slots});
  expect_shape(node.output(2), {1, slots});
  expect_shape(node.output(3), {1});
  return {1, slots, 4};
}

Shape infer(const Node& node, const LayerNormalize& /*normalize*/) {
  expect_inputs(node, 3, 3);
  const Shape& shape = node.input().shape;
  for (const size_t i : {1, 2}) expect_elements(node.input(i), shape.empty() ? 1 : shape.back());
  return shape;
}

Shape infer(const Node& node, const Attention& attention) {
  expect_inputs(node, 3, 4);
  const Shape& queries = shape_of_rank(node.input(), 3);
  const int32_t tokens = shape_of_rank(node.input(1), 3)[1];
  const int32_t width = shape_of_rank(node.input(2), 3)[2];
  expect_shape(node.input(1), {queries[0], tokens, queries[2]});
  expect_shape(node.input(2), {queries[0], tokens, width});
  if (attention.heads < 1 || queries[2] % attention.heads != 0 || width % attention.heads != 0)
    base::reject("rows of {} and {} values do not make {} heads", queries[2], width,
                 attention.heads);
  const Shape scores{queries[0], attention.heads, queries[1], tokens};
  const auto broadcasts = [](int32_t size, int32_t full) { return size == 1 || size == full; };
  if (node.op().inputs.size() == 4 && !std::ranges::equal(node.input(3).shape, scores, broadcasts))
    base::reject("the mask's shape {} does not broadcast to {}", to_string(node.input(3).shape),
                 to_string(scores));
  return {queries[0], queries[1], width};
}

}  // namespace npuforge::ir
