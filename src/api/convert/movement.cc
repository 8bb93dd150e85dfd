#include <algorithm>

#include "api/convert/layer.h"
#include "api/convert/quantization.h"

namespace npuforge::convert {
namespace {

std::vector<Value> all_inputs(const Layer& layer) {
  std::vector<Value> inputs;
  for (size_t i = 0; i < layer.node.op().inputs.size(); ++i) inputs.push_back(layer.input(i));
  return inputs;
}

Value pad(const Layer& layer, const ir::Pad& padding) {
  Arithmetic& math = layer.math;
  const Value values = layer.input(0);
  if (padding.before.empty()) return values;
  std::vector<int32_t> amounts;
  for (size_t axis = 0; axis < padding.before.size(); ++axis)
    amounts.insert(amounts.end(), {padding.before[axis], padding.after[axis]});
  const Value filler = layer.node.op().inputs.size() == 2
                           ? math.reshape(layer.input(1), {1})
                           : math.scalar(values.type, side_of(layer.node.output()).zero_point);
  return math.apply(Op::kPad, {values, math.shape(amounts), filler}, values.type, layer.shape());
}

/// SLICE has no steps, so an axis with one is gathered.
Value slice(const Layer& layer, const ir::Slice& part) {
  Value values = layer.input(0);
  ir::Shape start = part.start;
  for (size_t axis = 0; axis < part.step.size(); ++axis) {
    if (part.step[axis] == 1 || part.size[axis] == 1) continue;
    std::vector<int64_t> positions(part.size[axis]);
    for (int64_t i = 0; i < part.size[axis]; ++i) positions[i] = start[axis] + i * part.step[axis];
    values = layer.math.take(values, axis, positions);
    start[axis] = 0;
  }
  return layer.math.slice(values, start, part.size);
}

}  // namespace

Written write_movement(const Layer& layer) {
  Arithmetic& math = layer.math;
  const ir::Node& node = layer.node;
  const auto move = [&](Op op, const std::vector<Value>& inputs, int32_t axis = 0) {
    return math.apply(op, inputs, inputs[0].type, layer.shape(), {.axis = axis});
  };
  if (node.is_one_of<ir::Reshape, ir::Identity>()) return layer.input(0);
  if (const auto* padding = node.as<ir::Pad>()) return pad(layer, *padding);
  if (const auto* part = node.as<ir::Slice>()) return slice(layer, *part);
  if (const auto* transpose = node.as<ir::Transpose>())
    return math.transpose(layer.input(0), transpose->permutation);
  if (const auto* joining = node.as<ir::Concatenate>())
    return move(Op::kConcat, all_inputs(layer), joining->axis);
  if (const auto* reverse = node.as<ir::Reverse>())
    return move(Op::kReverse, all_inputs(layer), reverse->axis);
  if (const auto* tile = node.as<ir::Tile>()) {
    if (tile->multiples.empty()) return layer.input(0);
    return move(Op::kTile, {layer.input(0), math.shape(tile->multiples)});
  }
  if (node.as<ir::Gather>()) {
    const std::vector<Value> inputs = all_inputs(layer);
    return math.gather(inputs[0], inputs[1]);
  }
  if (node.as<ir::Scatter>() && layer.type() != ElementType::kBool)
    return move(Op::kScatter, all_inputs(layer));
  return std::nullopt;
}

}  // namespace npuforge::convert
