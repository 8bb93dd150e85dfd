// Operators that move or pick elements.
#include <algorithm>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"
#include "base/limits.h"
#include "formats/onnx/call.h"

namespace npuforge::onnx {
namespace {

using enum ElementType;

Value read_transpose(Call& call) {
  Axes order = call.integers("perm");
  if (!call.find("perm")) {
    order = sequence(0, call.input().rank());
    std::ranges::reverse(order);
  }
  return transpose(call.input(), order);
}

Value read_concatenation(Call& call) {
  const std::vector<Value> parts = call.all_inputs();
  // An empty part need not have the rank of the others.
  return concatenate(parts, std::ranges::max(parts, {}, &Value::rank).axis(call.integer("axis")));
}

void expect_division(const std::vector<int32_t>& sizes, int32_t total) {
  if (std::ranges::any_of(sizes, [](int32_t size) { return size < 0; }) ||
      std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) != total)
    base::reject("its sizes do not divide {} elements", total);
}

Value read_split(Call& call) {
  const Value whole = call.input();
  const int32_t axis = whole.axis(call.integer("axis", 0));
  const int32_t total = whole.shape[axis];
  const int32_t parts = bounded(std::ssize(call.wanted));
  std::vector<int32_t> sizes = call.integers("split", 1);
  if (sizes.empty()) {
    const int32_t share = base::ceil_div(total, parts);
    for (int64_t i = 0; i < parts; ++i)
      sizes.push_back(std::clamp(bounded(total - i * share), 0, share));
  }
  if (std::ssize(sizes) != parts)
    base::reject("it has {} sizes for {} outputs", sizes.size(), parts);
  expect_division(sizes, total);
  const Value first = slice(whole, axis, 0, call.wants(0) ? sizes[0] : 0);
  for (int32_t i = 1, start = sizes[0]; i < parts; start += sizes[i++]) {
    if (call.wants(i)) call.give(i, slice(whole, axis, start, sizes[i]));
  }
  return first;
}

/// With SequenceAt, this is how PyTorch exports a split whose sizes follow from a shape.
Value read_split_to_sequence(Call& call) {
  const Value whole = call.input();
  const int32_t axis = whole.axis(call.integer("axis", 0));
  const int32_t total = whole.shape[axis];
  std::vector<int32_t> sizes = call.integers("split", 1);
  if (!call.has_input(1) || call.input(1).rank() == 0) {
    const int32_t share = sizes.empty() ? 1 : std::max(sizes[0], 1);
    if (total / share > int32_t{base::kMaxPorts})
      base::reject("it has more than the limit of {} parts", base::kMaxPorts);
    sizes.assign(total / share, share);
    if (total % share != 0) sizes.push_back(total % share);
  }
  expect_division(sizes, total);
  ir::Shape squeezed = whole.shape;
  squeezed.erase(squeezed.begin() + axis);
  const bool keeps_axis = call.has_input(1) || call.flag("keepdims", true);
  std::vector<Value> parts;
  for (int32_t start = 0; const int32_t size : sizes) {
    const Value part = slice(whole, axis, std::exchange(start, start + size), size);
    parts.push_back(keeps_axis ? part : reshape(part, squeezed));
  }
  Value sequence = call.builder.scalar(whole.type, 0);
  sequence.members = std::make_shared<std::vector<Value>>(std::move(parts));
  return sequence;
}

Value read_sequence_member(Call& call) {
  if (!call.has_input(0) || !call.inputs[0]->members) base::reject("its input 0 is no sequence");
  const std::vector<Value>& members = *call.inputs[0]->members;
  const int64_t index = integer_in(call.input(1));
  if (index < -std::ssize(members) || index >= std::ssize(members))
    base::reject("a sequence of {} has no member {}", members.size(), index);
  return members[index < 0 ? index + std::ssize(members) : index];
}

Value read_slice(Call& call) {
  const Value value = call.input();
  const std::vector<int32_t> starts = call.integers("starts", 1);
  const std::vector<int32_t> ends = call.integers("ends", 2);
  Axes axes = call.integers("axes", 3);
  std::vector<int32_t> steps = call.integers("steps", 4);
  if (axes.empty()) axes = sequence(0, bounded(std::ssize(starts)));
  if (steps.empty()) steps.assign(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size() || std::ranges::count(steps, 0) != 0)
    base::reject("its starts, ends, axes and steps do not match");

  ir::Slice part{ir::Shape(value.rank(), 0), value.shape, ir::Shape(value.rank(), 1)};
  for (size_t i = 0; i < starts.size(); ++i) {
    const int32_t axis = value.axis(axes[i]);
    const int32_t size = value.shape[axis];
    if (size == 0) continue;
    const int32_t back = steps[i] < 0 ? 1 : 0;
    const int32_t start = std::clamp(starts[i] + (starts[i] < 0 ? size : 0), 0, size - back);
    const int32_t end = std::clamp(ends[i] + (ends[i] < 0 ? size : 0), -back, size - back);
    part.start[axis] = start;
    part.size[axis] =
        base::ceil_div(std::max(back ? start - end : end - start, 0), std::abs(steps[i]));
    part.step[axis] = part.size[axis] > 1 ? steps[i] : 1;
  }
  if (std::ranges::count(part.size, 0) != 0)
    return call.builder.constant({.type = value.type, .shape = part.size});
  if (part.size == value.shape && part.start == ir::Shape(value.rank(), 0)) return value;
  return rearrange(part, {value});
}

Value read_tile(Call& call) {
  const ir::Tile tile{call.integers("repeats", 1)};
  const Value value = call.input();
  return tile.multiples == ir::Shape(value.rank(), 1) ? value : rearrange(tile, {value});
}

/// The place inside `size` elements that `place`, which may lie outside, copies.
int64_t source_of(std::string_view mode, int64_t place, int64_t size) {
  if (mode == "edge" || size == 1) return std::clamp<int64_t>(place, 0, size - 1);
  const int64_t period = mode == "wrap" ? size : 2 * (size - 1);
  const int64_t phase = (place % period + period) % period;
  return phase < size ? phase : period - phase;
}

ir::Shape positive(ir::Shape amounts) {
  for (int32_t& amount : amounts) amount = std::max(amount, 0);
  return amounts;
}

/// By those amounts of padding that are negative.
Value crop(Value value, const ir::Shape& before, const ir::Shape& after) {
  for (int32_t axis = 0; axis < value.rank(); ++axis) {
    const int32_t start = std::max(-before[axis], 0);
    const int32_t kept = value.shape[axis] - start + std::min(after[axis], 0);
    if (kept < 0) base::reject("it crops more than all of axis {}", axis);
    value = slice(value, axis, start, kept);
  }
  return value;
}

Value read_pad(Call& call) {
  Value value = call.input();
  expect_rank(value, 0, ir::kMaxRank);
  const auto mode = call.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const std::vector<int32_t> pads = call.integers("pads", 1);
  const Axes axes = call.has_input(3) ? call.integers("axes", 3) : sequence(0, value.rank());
  if (pads.size() != 2 * axes.size()) base::reject("it needs two amounts for each axis");
  ir::Shape before(value.rank(), 0);
  ir::Shape after(value.rank(), 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    before[value.axis(axes[i])] = pads[i];
    after[value.axis(axes[i])] = pads[axes.size() + i];
  }
  if (mode == "constant") {
    const bool has_filler = call.has_input(2) && !call.input(2).is_empty();
    const Value filler =
        has_filler ? computed(call.input(2)) : scalar_like(value, call.real("value", 0));
    return crop(pad(value, positive(before), positive(after), filler), before, after);
  }
  value = crop(value, before, after);
  expect_rank(value, 0, ir::kMaxRank);
  for (int32_t axis = 0; axis < value.rank(); ++axis) {
    if (before[axis] <= 0 && after[axis] <= 0) continue;
    const int64_t size = value.shape[axis];
    const int64_t first = -positive(before)[axis];
    const int64_t end = size + positive(after)[axis];
    call.builder.charge((end - first) * sizeof(int64_t));
    std::vector<int64_t> sources;
    for (int64_t place = first; place < end; ++place)
      sources.push_back(source_of(mode, place, size));
    value = gather(value, axis, call.builder.constant(sources));
  }
  return value;
}

int32_t block_size(const Call& call) {
  constexpr int32_t kLargest = 1 << 15;
  expect_rank(call.input(), 4, 4);
  const int32_t size = bounded(call.integer("blocksize"));
  if (size < 1 || size > kLargest) base::reject("its block size {} is out of range", size);
  return size;
}

Value read_depth_to_space(Call& call) {
  const int32_t block = block_size(call);
  const Value image = call.input();
  const ir::Shape& shape = image.shape;
  const int32_t depth = shape[1] / (block * block);
  const Value blocks =
      call.choice("mode", {"DCR", "CRD"}) == "DCR"
          ? transpose(reshape(image, {shape[0], block, block, depth, shape[2], shape[3]}),
                      {0, 3, 4, 1, 5, 2})
          : transpose(reshape(image, {shape[0], depth, block, block, shape[2], shape[3]}),
                      {0, 1, 4, 2, 5, 3});
  return reshape(blocks, {shape[0], depth, shape[2] * block, shape[3] * block});
}

Value read_space_to_depth(Call& call) {
  const int32_t block = block_size(call);
  const Value image = call.input();
  const ir::Shape& shape = image.shape;
  const int32_t rows = shape[2] / block;
  const int32_t columns = shape[3] / block;
  const Value blocks =
      transpose(reshape(image, {shape[0], shape[1], rows, block, columns, block}),
                call.choice("mode", {"DCR", "CRD"}) == "DCR" ? Axes{0, 3, 5, 1, 2, 4}
                                                             : Axes{0, 1, 3, 5, 2, 4});
  return reshape(blocks, {shape[0], shape[1] * block * block, rows, columns});
}

constexpr NamedReader kReaders[] = {
    {"Concat", read_concatenation},
    {"DepthToSpace", read_depth_to_space},
    {"Pad", read_pad},
    {"SequenceAt", read_sequence_member},
    {"Slice", read_slice},
    {"SpaceToDepth", read_space_to_depth},
    {"Split", read_split},
    {"SplitToSequence", read_split_to_sequence},
    {"Tile", read_tile},
    {"Transpose", read_transpose},
};

}  // namespace

std::span<const NamedReader> movement_readers() { return kReaders; }

}  // namespace npuforge::onnx
