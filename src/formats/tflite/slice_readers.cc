// Operators that pick some of the stored values.
#include <algorithm>
#include <bit>
#include <numeric>

#include "base/arithmetic.h"
#include "formats/tflite/operator_readers.h"

namespace npuforge::tflite {
namespace {

using enum ElementType;

void read_slice(Lowering& lowering) {
  const Value input = lowering.input();
  ir::Slice slice{lowering.integers(1), lowering.integers(2)};
  for (size_t axis = 0;
       axis < std::min({slice.start.size(), slice.size.size(), input.shape.size()}); ++axis) {
    if (slice.size[axis] == -1) slice.size[axis] = input.shape[axis] - slice.start[axis];
  }
  lowering.give(lowering.apply(slice, {input}));
}

/// A slice as Python writes it, built entry by entry.
class StridedSlice {
 public:
  explicit StridedSlice(const Value& input) : input_(input) {}

  int32_t axes_left() const { return input_.rank() - static_cast<int32_t>(slice_.size.size()); }

  void add_axis() { shape_.push_back(1); }

  void take_whole(int32_t axes) {
    for (; axes > 0; --axes) take_range({}, {}, 1);
  }

  void take_one(int32_t index) { append(index < 0 ? index + next_size() : index, 1, 1); }

  void take_range(std::optional<int32_t> begin, std::optional<int32_t> end, int32_t step) {
    if (step == 0) base::reject("a stride is 0");
    const int32_t size = next_size();
    const int32_t lowest = step > 0 ? 0 : -1;
    const auto place = [&](std::optional<int32_t> index, bool low_by_default) {
      if (!index) return low_by_default ? lowest : lowest + size;
      return std::clamp(*index < 0 ? *index + size : *index, lowest, lowest + size);
    };
    const int32_t first = place(begin, step > 0);
    const int32_t distance = (place(end, step < 0) - first) * (step > 0 ? 1 : -1);
    if (distance <= 0) base::reject("its result is empty, which is not supported");
    append(first, shape_.emplace_back(base::ceil_div(distance, std::abs(step))), step);
  }

  Value apply(Lowering& lowering) {
    take_whole(axes_left());
    return lowering.reshape(lowering.apply(slice_, {input_}), shape_);
  }

 private:
  int32_t next_size() const { return input_.shape[input_.axis(std::ssize(slice_.size))]; }

  void append(int32_t start, int32_t size, int32_t step) {
    next_size();
    slice_.start.push_back(start);
    slice_.size.push_back(size);
    slice_.step.push_back(step);
  }

  const Value& input_;
  ir::Slice slice_;
  ir::Shape shape_;
};

void read_strided_slice(Lowering& lowering) {
  const Value input = lowering.input();
  const auto options = lowering.options<StridedSliceOptions>();
  const std::vector<int32_t> begins = lowering.integers(1);
  const std::vector<int32_t> ends = lowering.integers(2);
  const std::vector<int32_t> steps = lowering.integers(3);
  if (ends.size() != begins.size() || steps.size() != begins.size() ||
      begins.size() > 2 * ir::kMaxRank)
    base::reject("it has {} starts, {} ends and {} strides", begins.size(), ends.size(),
                 steps.size());

  StridedSlice slice(input);
  for (size_t i = 0; i < begins.size(); ++i) {
    const auto has = [i](int32_t mask) { return (mask >> i & 1) != 0; };
    if (has(options.ellipsis_mask)) {
      const uint32_t later = (1U << begins.size()) - (2U << i);
      slice.take_whole(slice.axes_left() - std::popcount(later & ~options.new_axis_mask));
    } else if (has(options.new_axis_mask)) {
      slice.add_axis();
    } else if (has(options.shrink_mask)) {
      slice.take_one(has(options.begin_mask) ? 0 : begins[i]);
    } else {
      const int32_t end = options.ends_are_lengths ? begins[i] + ends[i] : ends[i];
      slice.take_range(has(options.begin_mask) ? std::nullopt : std::optional(begins[i]),
                       has(options.end_mask) ? std::nullopt : std::optional(end), steps[i]);
    }
  }
  lowering.give(slice.apply(lowering));
}

void split(Lowering& lowering, const Value& input, int32_t axis, const std::vector<int32_t>& sizes,
           bool drops_axis = false) {
  if (sizes.size() != lowering.output_count() || std::ranges::min(sizes) < 1 ||
      std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) != input.shape[axis]) {
    base::reject("axis {} of {} does not split into {} such parts", axis,
                 ir::to_string(input.shape), lowering.output_count());
  }
  int32_t start = 0;
  for (size_t i = 0; i < sizes.size(); start += sizes[i++]) {
    const Value part = lowering.slice(input, axis, start, sizes[i]);
    ir::Shape shape = part.shape;
    if (drops_axis) shape.erase(shape.begin() + axis);
    lowering.give(lowering.reshape(part, shape), i);
  }
}

void read_split(Lowering& lowering) {
  const Value input = lowering.input(1);
  const int32_t axis = input.axis(lowering.integer(0));
  const auto parts = static_cast<int32_t>(lowering.output_count());
  split(lowering, input, axis, std::vector(parts, input.shape[axis] / parts));
}

void read_split_by_sizes(Lowering& lowering) {
  const Value input = lowering.input();
  const int32_t axis = input.axis(lowering.integer(2));
  std::vector<int32_t> sizes = lowering.integers(1);
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end())
    *open = bounded(input.shape[axis] - std::accumulate(sizes.begin(), sizes.end(), int64_t{1}));
  split(lowering, input, axis, sizes);
}

void read_unpack(Lowering& lowering) {
  const Value input = lowering.input();
  split(lowering, input, input.axis(lowering.options<AxisOptions>().axis),
        std::vector(lowering.output_count(), 1), true);
}

Value indices_of(Lowering& lowering) {
  const Value indices = lowering.input(1);
  if (indices.type != kInt64 && indices.type != kInt16) expect_type(indices, kInt32);
  if (indices.type != kInt64) return lowering.convert(indices, kInt32);
  // An index past 32 bits must stay out of range.
  const Value saturated = lowering.apply(
      ir::Elementwise{ir::Function::kClamp},
      {indices, lowering.scalar(kInt64, INT32_MIN), lowering.scalar(kInt64, INT32_MAX)});
  return lowering.convert(saturated, kInt32);
}

void read_gather(Lowering& lowering) {
  const auto options = lowering.options<AxisOptions>();
  const Value input = lowering.input();
  const Value indices = indices_of(lowering);
  const int32_t axis = input.axis(options.axis);
  const int32_t shared = options.batch_axes + (options.batch_axes < 0 ? indices.rank() : 0);
  if (shared < 0 || shared > std::min(axis, indices.rank()) ||
      !std::equal(indices.shape.begin(), indices.shape.begin() + shared, input.shape.begin())) {
    base::reject("{} and {} do not share {} batch axes", ir::to_string(input.shape),
                 ir::to_string(indices.shape), options.batch_axes);
  }
  const int32_t count = indices.volume(shared, indices.rank());
  const int32_t batches = input.volume(0, axis);
  Value rows = indices;
  if (const int32_t repeats = input.volume(shared, axis); repeats > 1)
    rows = lowering.apply(ir::Tile{{1, repeats}},
                          {lowering.reshape(indices, {indices.volume(0, shared), count})});
  const Value picked = lowering.apply(
      ir::Gather{},
      {lowering.reshape(input, {batches, input.shape[axis], input.volume(axis + 1, input.rank())}),
       lowering.reshape(rows, {batches, count})});
  ir::Shape shape = input.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin() + shared,
               indices.shape.end());
  lowering.give(lowering.reshape(picked, shape));
}

void read_gather_nd(Lowering& lowering) {
  const Value input = lowering.input();
  const Value indices = indices_of(lowering);
  const int32_t last = indices.axis(-1);
  const int32_t axes = indices.shape[last];
  if (axes > input.rank())
    base::reject("{} coordinates do not fit the shape {}", axes, ir::to_string(input.shape));
  std::vector<double> strides(axes);
  for (int32_t axis = 0; axis < axes; ++axis) strides[axis] = input.volume(axis + 1, axes);
  const Value offsets = lowering.apply(ir::Elementwise{ir::Function::kMultiply},
                                       {indices, lowering.constant(kInt32, {axes}, strides)});
  const Value rows = lowering.apply(ir::Reduce{ir::Reduce::Fold::kSum, last}, {offsets});
  const Value picked = lowering.apply(
      ir::Gather{},
      {lowering.reshape(input, {1, input.volume(0, axes), input.volume(axes, input.rank())}),
       lowering.reshape(rows, {1, indices.volume(0, last)})});
  ir::Shape shape(indices.shape.begin(), indices.shape.end() - 1);
  shape.insert(shape.end(), input.shape.begin() + axes, input.shape.end());
  lowering.give(lowering.reshape(picked, shape));
}

constexpr NamedReader kReaders[] = {
    {"GATHER", read_gather},
    {"GATHER_ND", read_gather_nd},
    {"SLICE", read_slice},
    {"SPLIT", read_split},
    {"SPLIT_V", read_split_by_sizes},
    {"STRIDED_SLICE", read_strided_slice},
    {"UNPACK", read_unpack},
};

}  // namespace

std::span<const NamedReader> slice_readers() { return kReaders; }

}  // namespace npuforge::tflite
