#include "ir/shape_inference.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "ir/general_shapes.h"
#include "ir/weighted_layer.h"

namespace npuforge::ir {
namespace {

WeightedLayer checked_layer(const Node& node) {
  expect_inputs(node, 2, 3);
  const WeightedLayer layer = WeightedLayer::of(node).value();
  if (node.op().inputs.size() == 3 && node.input(2).elements() != layer.output_channels) {
    base::reject("{} biases do not match {} output channels", node.input(2).elements(),
                 layer.output_channels);
  }
  return layer;
}

Shape image_shape(const WeightedLayer& layer) {
  return {layer.batches, layer.window.rows.output, layer.window.columns.output,
          layer.output_channels};
}

Shape infer(const Node& node, const Conv2d& /*conv*/) { return image_shape(checked_layer(node)); }

Shape infer(const Node& node, const DepthwiseConv2d& /*conv*/) {
  return image_shape(checked_layer(node));
}

Shape infer(const Node& node, const FullyConnected& connected) {
  const WeightedLayer layer = checked_layer(node);
  if (!connected.keep_dims) return {layer.window.rows.output, layer.output_channels};
  Shape shape = node.input().shape;
  if (shape.empty() || shape.back() != layer.input_channels) {
    base::reject("the input's shape {} does not end in {}", to_string(shape), layer.input_channels);
  }
  shape.back() = layer.output_channels;
  return shape;
}

Shape infer(const Node& node, const Add& /*add*/) {
  expect_inputs(node, 2, 2);
  return broadcast_shape(node, 2);
}

Shape infer(const Node& node, const Combine& /*combine*/) { return infer(node, Add{}); }

Shape infer(const Node& node, const AveragePool2d& pool) {
  expect_inputs(node, 1, 1);
  const Shape& image = node.input().shape;
  Shape shape = pooled_shape(image, pool.size, pool.sliding);
  constexpr int64_t kMaxAveraged = 1 << 23;  // keeps the sum within 32 bits
  if (int64_t{std::min(pool.size[0], image[1])} * std::min(pool.size[1], image[2]) > kMaxAveraged) {
    base::reject("a pooling window covers more than the limit of {} values", kMaxAveraged);
  }
  return shape;
}

Shape infer(const Node& node, const Mean& mean) {
  expect_inputs(node, 1, 1);
  const Shape& input = node.input().shape;
  Shape result;
  auto next_axis = mean.axes.begin();
  for (int32_t axis = 0; axis < std::ssize(input); ++axis) {
    const bool reduced = next_axis != mean.axes.end() && *next_axis == axis;
    if (reduced) ++next_axis;
    if (!reduced || mean.keep_dims) result.push_back(reduced ? 1 : input[axis]);
  }
  if (next_axis != mean.axes.end()) {
    base::reject("the axes {} do not fit the shape {}", to_string(mean.axes), to_string(input));
  }
  return result;
}

Shape infer(const Node& node, const Pad& pad) {
  expect_inputs(node, 1, 2);
  if (node.op().inputs.size() == 2 && node.input(1).elements() != 1)
    base::reject("it pads with more than one value");
  Shape shape = node.input().shape;
  bool valid = pad.before.size() == shape.size() && pad.after.size() == shape.size();
  for (size_t axis = 0; valid && axis < shape.size(); ++axis) {
    const int64_t size = int64_t{shape[axis]} + pad.before[axis] + pad.after[axis];
    valid = pad.before[axis] >= 0 && pad.after[axis] >= 0 && size <= kMaxElements;
    shape[axis] = static_cast<int32_t>(size);
  }
  if (!valid) {
    base::reject("the shape {} cannot be padded by {} before and {} after",
                 to_string(node.input().shape), to_string(pad.before), to_string(pad.after));
  }
  return shape;
}

Shape infer(const Node& node, const Reshape& reshape) {
  expect_inputs(node, 1, 1);
  if (element_count(reshape.shape) != node.input().elements()) {
    base::reject("the shape {} cannot become {}", to_string(node.input().shape),
                 to_string(reshape.shape));
  }
  return reshape.shape;
}

Shape infer(const Node& node, const Transpose& transpose) {
  expect_inputs(node, 1, 1);
  const Shape& input = node.input().shape;
  const std::vector<int32_t>& order = transpose.permutation;
  Shape shape;
  for (size_t i = 0; i < order.size() && order.size() == input.size(); ++i) {
    if (std::ranges::count(order, order[i]) == 1)
      shape.push_back(input[checked_axis(order[i], input)]);
  }
  if (shape.size() != input.size() || order.size() != input.size())
    base::reject("{} is no order of the axes of {}", to_string(order), to_string(input));
  return shape;
}

Shape infer(const Node& node, const Concatenate& concatenate) {
  expect_inputs(node, 1, SIZE_MAX);
  Shape shape = node.input().shape;
  const size_t axis = checked_axis(concatenate.axis, shape);
  for (size_t i = 1; i < node.op().inputs.size(); ++i) {
    Shape part = node.input(i).shape;
    const int32_t added = std::exchange(part[checked_axis(concatenate.axis, part)], shape[axis]);
    if (part != shape || added > kMaxElements - shape[axis]) {
      base::reject("{} cannot be joined to {} along axis {}", to_string(node.input(i).shape),
                   to_string(shape), axis);
    }
    shape[axis] += added;
  }
  return shape;
}

Shape infer(const Node& node, const ArgMax& arg_max) {
  expect_inputs(node, 1, 1);
  Shape shape = node.input().shape;
  shape.erase(shape.begin() + checked_axis(arg_max.axis, shape));
  return shape;
}

Shape infer(const Node& node, const Normalize& /*normalize*/) {
  expect_inputs(node, 3, 3);
  const Shape& shape = node.input().shape;
  if (shape.empty() || node.input(1).elements() != shape.back() ||
      node.input(2).elements() != shape.back()) {
    base::reject("its means and deviations do not match the shape {}", to_string(shape));
  }
  return shape;
}

Shape infer(const Node& node, const Custom& /*custom*/) {
  if (node.op().outputs.empty()) base::reject("it has no output");
  return node.output().shape;
}

/// The shape of the blocked side.
Shape checked_blocks(const Blocking& blocking, ElementType type, const Shape& dense) {
  const kernels::BlockedLayout& layout = blocking.layout;
  const auto element_bytes = static_cast<int64_t>(size_of(type));
  if (!layout.is_valid(element_bytes) || layout.bytes() > kMaxElements ||
      layout.bytes() % element_bytes != 0 || layout.elements() != element_count(dense)) {
    base::reject("its device layout does not hold the shape {}", to_string(dense));
  }
  return {static_cast<int32_t>(layout.bytes() / element_bytes)};
}

Shape infer(const Node& node, const ToBlocks& to_blocks) {
  expect_inputs(node, 1, 1);
  const bool narrows = node.output().type == ElementType::kFloat16;
  return checked_blocks(to_blocks.blocking, (narrows ? node.output() : node.input()).type,
                        node.input().shape);
}

Shape infer(const Node& node, const FromBlocks& from_blocks) {
  expect_inputs(node, 1, 1);
  if (checked_blocks(from_blocks.blocking, node.input().type, from_blocks.shape) !=
      node.input().shape) {
    base::reject("its input has not the size of its device layout");
  }
  return from_blocks.shape;
}

/// Every other operation maps one input to an output of the same shape.
Shape infer(const Node& node, const auto& /*operation*/) {
  expect_inputs(node, 1, 1);
  return node.input().shape;
}

}  // namespace

Shape infer_shape(const Node& node) {
  return std::visit([&](const auto& kind) { return infer(node, kind); }, node.op().operation);
}

}  // namespace npuforge::ir
