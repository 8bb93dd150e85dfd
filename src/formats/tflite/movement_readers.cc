// Operators that give stored values a new shape or order, join them or surround them.
#include <algorithm>
#include <cmath>

#include "formats/tflite/litert_arithmetic.h"
#include "formats/tflite/operator_readers.h"

namespace npuforge::tflite {
namespace {

void read_reshape(Lowering& lowering) {
  const Value input = lowering.input();
  ir::Shape shape;
  if (lowering.has_input(1) && lowering.input(1).rank() == 1) {
    shape = lowering.integers(1);
  } else if (lowering.has_options<ReshapeOptions>()) {
    shape = lowering.options<ReshapeOptions>().shape;
    if (shape == ir::Shape{0}) shape.clear();  // how old converters wrote a scalar
  } else {
    shape = lowering.output().shape;
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = static_cast<int32_t>(input.elements() / ir::element_count(shape));
  }
  lowering.give(lowering.reshape(input, shape));
}

/// A sparse tensor is expanded when it is read.
void read_densify(Lowering& lowering) { lowering.give(lowering.input()); }

void read_squeeze(Lowering& lowering) {
  const Value input = lowering.input();
  std::vector<int32_t> axes = lowering.options<SqueezeOptions>().axes;
  for (int32_t& axis : axes) axis = input.axis(axis);
  ir::Shape shape;
  for (int32_t axis = 0; axis < input.rank(); ++axis) {
    if (axes.empty() ? input.shape[axis] != 1 : std::ranges::count(axes, axis) == 0)
      shape.push_back(input.shape[axis]);
  }
  lowering.give(lowering.reshape(input, shape));
}

/// `index` is that of the new axis in the result.
Value with_new_axis(Lowering& lowering, const Value& value, int32_t index) {
  Value result = value;
  result.shape.push_back(1);
  std::rotate(result.shape.begin() + result.axis(index), result.shape.end() - 1,
              result.shape.end());
  return lowering.reshape(value, result.shape);
}

void read_expand_dims(Lowering& lowering) {
  const Value input = lowering.input();
  lowering.give(with_new_axis(lowering, input, lowering.integer(1)));
}

void read_shape(Lowering& lowering) {
  const Value input = lowering.input();
  lowering.give(lowering.constant(lowering.output().type, {input.rank()},
                                  std::vector<double>(input.shape.begin(), input.shape.end())));
}

void read_transpose(Lowering& lowering) {
  const Value input = lowering.input();
  std::vector<int32_t> permutation = lowering.integers(1);
  for (int32_t& axis : permutation) axis = input.axis(axis);
  lowering.give(lowering.transpose(input, permutation));
}

void read_tile(Lowering& lowering) {
  const Value input = lowering.input();
  lowering.give(lowering.apply(ir::Tile{lowering.integers(1)}, {input}));
}

/// LiteRT joins uint8 tensors of different scales through float32, and refuses any other type.
Value at_scale_of(Lowering& lowering, const Value& part, const Value& whole) {
  if (!part.is_quantized() || !whole.is_quantized() || part.encoding() == whole.encoding())
    return part;
  expect_quantized(part);
  expect_quantized(whole);
  const float factor = part.scale() * (1 / whole.scale());
  const float shift = static_cast<float>(-part.zero_point()) * factor;
  return lowering.map(part, whole, [&](int32_t stored) {
    return nearest(static_cast<float>(stored) * factor + shift) + whole.zero_point();
  });
}

void read_concatenation(Lowering& lowering) {
  const auto options = lowering.options<AxisOptions>();
  const Value output = lowering.output();
  std::vector<Value> parts;
  for (size_t i = 0; i < lowering.input_count(); ++i) {
    if (lowering.has_input(i)) parts.push_back(at_scale_of(lowering, lowering.input(i), output));
  }
  if (parts.empty()) base::reject("all its inputs are empty");
  lowering.give(clamp(lowering,
                      lowering.apply(ir::Concatenate{parts[0].axis(options.axis)}, parts, output),
                      range_of(options.activation)));
}

void read_pack(Lowering& lowering) {
  const int32_t axis = lowering.options<AxisOptions>().axis;
  std::vector<Value> parts;
  for (size_t i = 0; i < lowering.input_count(); ++i)
    parts.push_back(with_new_axis(lowering, lowering.input(i), axis));
  lowering.give(lowering.apply(ir::Concatenate{parts[0].axis(axis)}, parts, lowering.output()));
}

/// From a list of pairs. The first pair is for `first_axis`, and axes without a pair get zeros.
ir::Pad amounts_of(std::span<const int32_t> pairs, size_t first_axis = 0, size_t rank = 0) {
  ir::Pad pad{ir::Shape(first_axis, 0), ir::Shape(first_axis, 0)};
  for (size_t i = 0; i < pairs.size(); ++i)
    (i % 2 == 0 ? pad.before : pad.after).push_back(pairs[i]);
  if (pad.before.size() != pad.after.size()) base::reject("its amounts are not pairs");
  pad.before.resize(std::max(rank, pad.before.size()));
  pad.after.resize(pad.before.size());
  return pad;
}

Value pad_with_zeros(Lowering& lowering, const Value& value, const ir::Pad& pad) {
  const Value output = lowering.output();
  if (numeric::is_8_bit(value.type) && value.is_quantized())
    return lowering.apply(pad, {value}, output);
  return lowering.apply(pad, {value, lowering.scalar(value.type, output.encoding().zero_point)},
                        output);
}

void read_pad(Lowering& lowering) {
  const Value input = lowering.input();
  const ir::Pad pad = amounts_of(lowering.integers(1));
  lowering.give(lowering.has_input(2) ? lowering.apply(pad, {input, lowering.input(2)})
                                      : pad_with_zeros(lowering, input, pad));
}

void read_mirror_pad(Lowering& lowering) {
  Value value = lowering.input();
  const ir::Pad pad = amounts_of(lowering.integers(1));
  if (std::ssize(pad.before) != value.rank())
    base::reject("{} pairs of amounts do not fit the shape {}", pad.before.size(),
                 ir::to_string(value.shape));
  const int32_t skipped = lowering.options<MirrorPadOptions>().repeats_edge ? 0 : 1;
  for (int32_t axis = 0; axis < value.rank(); ++axis) {
    const int32_t before = pad.before[axis];
    const int32_t after = pad.after[axis];
    if (std::min(before, after) < 0 || std::max(before, after) > value.shape[axis] - skipped)
      base::reject("{} values cannot be mirrored by {} and {}", value.shape[axis], before, after);
    std::vector<Value> parts;
    if (before > 0) parts.push_back(lowering.slice(value, axis, before - 1 + skipped, before, -1));
    parts.push_back(value);
    if (after > 0)
      parts.push_back(lowering.slice(value, axis, value.shape[axis] - 1 - skipped, after, -1));
    if (parts.size() > 1) value = lowering.apply(ir::Concatenate{axis}, parts, value);
  }
  lowering.give(value);
}

/// Splits the axes into `parts`, reorders those, and joins them into `shape`.
Value regroup(Lowering& lowering, const Value& value, ir::Shape parts, std::vector<int32_t> order,
              ir::Shape shape) {
  return lowering.reshape(
      lowering.transpose(lowering.reshape(value, std::move(parts)), std::move(order)),
      std::move(shape));
}

int32_t divided(int32_t size, int64_t block) {
  if (block < 1 || size % block != 0)
    base::reject("{} does not divide into blocks of {}", size, block);
  return static_cast<int32_t>(size / block);
}

/// Batch, rows, columns and channels. A sequence is an image of one column.
std::array<int32_t, 4> image_of(const Value& value, bool may_be_sequence = false) {
  const ir::Shape& shape = value.shape;
  if (may_be_sequence && shape.size() == 3) return {shape[0], shape[1], 1, shape[2]};
  if (shape.size() != 4)
    base::reject("the input's shape {} is not an image's", ir::to_string(shape));
  return {shape[0], shape[1], shape[2], shape[3]};
}

void read_space_to_depth(Lowering& lowering) {
  const Value input = lowering.input();
  const int32_t side = lowering.required_options<BlockOptions>().side;
  const auto [batch, all_rows, all_columns, channels] = image_of(input);
  const int32_t rows = divided(all_rows, side);
  const int32_t columns = divided(all_columns, side);
  lowering.give(regroup(lowering, input, {batch, rows, side, columns, side * channels},
                        {0, 1, 3, 2, 4}, {batch, rows, columns, side * side * channels}));
}

void read_depth_to_space(Lowering& lowering) {
  const Value input = lowering.input();
  const int32_t side = lowering.required_options<BlockOptions>().side;
  const auto [batch, rows, columns, depth] = image_of(input);
  const int32_t channels = divided(divided(depth, side), side);
  lowering.give(regroup(lowering, input, {batch, rows, columns, side, side * channels},
                        {0, 1, 3, 2, 4}, {batch, rows * side, columns * side, channels}));
}

/// The block and the margins of SPACE_TO_BATCH_ND and of its inverse.
struct Blocks {
  Blocks(Lowering& lowering, const Value& input)
      : sides(lowering.integers(1)), margins(amounts_of(lowering.integers(2), 1, input.rank())) {
    if (std::ssize(sides) != input.rank() - 2 || std::ssize(margins.before) != input.rank())
      base::reject("the block {} does not fit the shape {}", ir::to_string(sides),
                   ir::to_string(input.shape));
    sides.resize(2, 1);
  }

  ir::Shape sides;
  ir::Pad margins;
};

ir::Shape shape_like(const Value& input, ir::Shape image) {
  if (input.rank() == 3) image.erase(image.begin() + 2);
  return image;
}

void read_space_to_batch(Lowering& lowering) {
  const Value input = lowering.input();
  const auto [sides, margins] = Blocks(lowering, input);
  const Value padded = pad_with_zeros(lowering, input, margins);
  const auto [batch, all_rows, all_columns, channels] = image_of(padded, true);
  const int32_t rows = divided(all_rows, sides[0]);
  const int32_t columns = divided(all_columns, sides[1]);
  lowering.give(regroup(lowering, padded, {batch, rows, sides[0], columns, sides[1], channels},
                        {2, 4, 0, 1, 3, 5},
                        shape_like(input, {batch * sides[0] * sides[1], rows, columns, channels})));
}

void read_batch_to_space(Lowering& lowering) {
  const Value input = lowering.input();
  const auto [sides, margins] = Blocks(lowering, input);
  const auto [planes, rows, columns, channels] = image_of(input, true);
  const int32_t batch = divided(divided(planes, sides[0]), sides[1]);
  const Value whole = regroup(
      lowering, input, {sides[0], sides[1], batch, rows, columns, channels}, {2, 3, 0, 4, 1, 5},
      shape_like(input, {batch, rows * sides[0], columns * sides[1], channels}));
  ir::Slice crop{margins.before, whole.shape};
  for (int32_t axis = 0; axis < whole.rank(); ++axis)
    crop.size[axis] =
        bounded(int64_t{crop.size[axis]} - margins.before[axis] - margins.after[axis]);
  lowering.give(lowering.apply(crop, {whole}));
}

constexpr NamedReader kReaders[] = {
    {"BATCH_TO_SPACE_ND", read_batch_to_space},
    {"CONCATENATION", read_concatenation},
    {"DENSIFY", read_densify},
    {"DEPTH_TO_SPACE", read_depth_to_space},
    {"EXPAND_DIMS", read_expand_dims},
    {"MIRROR_PAD", read_mirror_pad},
    {"PACK", read_pack},
    {"PAD", read_pad},
    {"PADV2", read_pad},
    {"RESHAPE", read_reshape},
    {"SHAPE", read_shape},
    {"SPACE_TO_BATCH_ND", read_space_to_batch},
    {"SPACE_TO_DEPTH", read_space_to_depth},
    {"SQUEEZE", read_squeeze},
    {"TILE", read_tile},
    {"TRANSPOSE", read_transpose},
};

}  // namespace

std::span<const NamedReader> movement_readers() { return kReaders; }

}  // namespace npuforge::tflite
