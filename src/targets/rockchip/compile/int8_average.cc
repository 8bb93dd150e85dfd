#include "targets/rockchip/compile/int8_average.h"

#include <algorithm>
#include <map>

#include "ir/weighted_layer.h"
#include "targets/rockchip/compile/convolution_works.h"
#include "targets/rockchip/compile/copies.h"
#include "targets/rockchip/compile/int8_epilogue.h"
#include "targets/rockchip/compile/int8_pointwise.h"
#include "targets/rockchip/compile/slicing.h"
#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {
namespace {

constexpr auto kMostTaps = static_cast<int32_t>(cna::kernel_width.highest());
constexpr auto kMostStride = static_cast<int32_t>(cna::stride_x.highest());

kernels::WindowAxis whole(int32_t size) { return {size, 1, size}; }

/// The dimensions of a Mean are the batch, those that it averages, any others, and the channels.
std::optional<Average> mean_of(const ir::Node& node, Average average) {
  const ir::Shape& shape = node.input().shape;
  const std::vector<int32_t>& axes = node.as<ir::Mean>()->axes;
  if (axes.empty() || axes.size() > 2 || axes.back() - axes.front() + 1 != std::ssize(axes) ||
      axes.back() + 1 == std::ssize(shape)) {
    return std::nullopt;
  }
  int32_t kept = 1;
  for (size_t axis = axes.back() + 1; axis + 1 < shape.size(); ++axis) kept *= shape[axis];
  for (int32_t axis = 0; axis < axes.front(); ++axis) average.images *= shape[axis];
  const int32_t rows = shape[axes.front()];
  const int32_t columns = axes.size() == 2 ? shape[axes.back()] : 1;
  average.window = kept == 1 ? kernels::Window{whole(rows), whole(columns)}
                             : kernels::Window{whole(rows * columns), {kept, kept}};
  average.factor = factors_of(node)[0] * rows * columns;
  average.clamp = clamp_of(node);
  return average;
}

/// The runs of outputs whose windows hold equally many inputs, with that number.
std::vector<std::pair<Span, int32_t>> runs_of(const kernels::WindowAxis& axis) {
  std::vector<std::pair<Span, int32_t>> runs;
  for (int32_t index = 0; index < axis.output; ++index) {
    const auto [first, end] = axis.covered(index);
    const auto count = static_cast<int32_t>(end - first);
    if (runs.empty() || runs.back().second != count) runs.emplace_back(Span{index, 0}, count);
    ++runs.back().first.count;
  }
  return runs;
}

/// Each window's sum, padded with the input's zero, times `average.factor`.
Convolution sum_windows(const Average& average, const Cube& input, const Cube& output,
                        Schedule& schedule) {
  Convolution convolution{input, output, average.window, true};
  const auto channels = static_cast<size_t>(input.channels);
  set_arithmetic(
      {Filter::of(convolution), std::vector<uint8_t>(average.window.taps() * channels, 1),
       std::vector<int32_t>(channels), std::vector(channels, average.factor), average.input_zero, 0,
       average.output_zero, average.clamp},
      false, convolution, schedule);
  return convolution;
}

Cube allocate_output(const Average& average, const Cube& input, Schedule& schedule) {
  return schedule.allocate(Cube::dense(input.type, average.images * average.window.rows.output,
                                       average.window.columns.output, input.channels));
}

/// Cuts an axis into at most `most` cells, if a stride can.
kernels::WindowAxis cells_along(int32_t size, int32_t most) {
  const int32_t taps = std::min(base::ceil_div(size, most), kMostStride);
  return {size, base::ceil_div(size, taps), taps, taps};
}

/// Cells over an image's pixels, in rows of any length, of which one kernel covers twice as many.
std::optional<kernels::Window> cells_over(const kernels::Window& image) {
  const auto pixels = static_cast<int32_t>(image.input_pixels());
  for (int32_t width = kMostTaps * kMostStride; width > 0; --width) {
    const kernels::Window cells{cells_along(base::ceil_div(pixels, width), kMostTaps / 2),
                                cells_along(width, kMostTaps)};
    if (pixels % width == 0 && cells.rows.output <= kMostTaps / 2) return cells;
  }
  return std::nullopt;
}

/// What rounding has added to each cell's sum: its mean times its size, less the sum. Only a direct
/// convolution is known to take an operand, so this is one whose kernels each see one channel.
void find_excess(const Average& cells, const Cube& input, const Cube& means, const Cube& excess,
                 Schedule& schedule) {
  constexpr int32_t kGroup = group_channels(Precision::kInt8, false);
  const auto taps = static_cast<int32_t>(cells.window.taps());
  Convolution convolution{
      .window = cells.window, .pad_value = cells.input_zero, .weight_offset = 0};
  convolution.stages.bs.per_channel =
      schedule.add_operands({base::bytes_of(std::vector(kGroup, taps * cells.input_zero))});
  for (int32_t first = 0; first < input.channels; first += kGroup) {
    const Span group{first, std::min(kGroup, input.channels - first)};
    convolution.input = input.slice(group);
    convolution.output = excess.slice(group);
    convolution.stages.ew = {
        .operand = means.slice(group), .offset = -cells.input_zero, .scale = taps};
    if (first == 0 || group.count < kGroup) {
      const size_t count = group.count;
      std::vector<uint8_t> weights(count * taps * count);
      for (size_t row = 0; row < count * taps; ++row)
        weights[row * count + row / taps] = static_cast<uint8_t>(-1);
      convolution.weights = schedule.add_constant(pack_weights(Filter::of(convolution), weights));
    }
    add_convolutions(convolution, 1, schedule);
  }
}

/// Of one image. The rounded means of its cells and their excess together still hold its sum.
void average_exactly(const Average& average, const Cube& image, const Cube& output,
                     Schedule& schedule) {
  const kernels::Window window = *cells_over(average.window);
  const auto taps = static_cast<int32_t>(window.taps());
  const Average cells{1, window, average.input_zero, average.input_zero, 1.0 / taps};
  const Cube input = image.with_width(window.columns.input);
  const Cube both = schedule.allocate(
      Cube::dense(input.type, 2 * window.rows.output, window.columns.output, input.channels));
  const Cube means = image_of(both, 2, 0);
  add_convolutions(sum_windows(cells, input, means, schedule), 1, schedule);
  find_excess(cells, input, means, image_of(both, 2, 1), schedule);

  Convolution total{both, output, {whole(both.height), whole(both.width)}, true};
  const auto channels = static_cast<size_t>(input.channels);
  const auto count = static_cast<int32_t>(means.pixels());
  std::vector<uint8_t> weights(count * channels, taps);
  weights.resize(2 * weights.size(), static_cast<uint8_t>(-1));
  set_arithmetic({Filter::of(total), std::move(weights),
                  std::vector(channels, -average.input_zero * taps * count),
                  std::vector(channels, average.factor / static_cast<double>(image.pixels())), 0, 0,
                  average.output_zero, average.clamp},
                 false, total, schedule);
  schedule.add(total);
}

bool is_beyond_a_kernel(const kernels::Window& window) {
  return std::max(window.rows.taps, window.columns.taps) > kMostTaps;
}

/// Whether half a step of the input, which rounded means of cells may lose, would be more than half
/// a step of the output.
bool needs_exact_cells(const Average& average) {
  return is_beyond_a_kernel(average.window) && average.factor > 1 + 1e-6;
}

/// An image that no kernel covers shrinks first, to the means of as many cells as one does.
Cube average_all(Average average, Cube input, Schedule& schedule) {
  if (needs_exact_cells(average)) {
    const Cube output = allocate_output(average, input, schedule);
    for (int32_t image = 0; image < average.images; ++image) {
      average_exactly(average, image_of(input, average.images, image),
                      image_of(output, average.images, image), schedule);
    }
    return output;
  }
  const auto apply = [&](const Average& step) {
    const Cube output = allocate_output(step, input, schedule);
    add_convolutions(sum_windows(step, input, output, schedule), step.images, schedule);
    input = output;
  };
  kernels::Window& window = average.window;
  average.factor /= static_cast<double>(window.taps());
  if (is_beyond_a_kernel(window)) {
    const kernels::Window cells{cells_along(window.rows.input, kMostTaps),
                                cells_along(window.columns.input, kMostTaps)};
    const auto taps = static_cast<double>(cells.taps());
    apply({average.images, cells, average.input_zero, average.input_zero, 1 / taps});
    average.factor *= taps;
    window = {whole(cells.rows.output), whole(cells.columns.output)};
  }
  apply(average);
  return input;
}

/// Padding does not count, so edges and corners have divisors, and tasks, of their own.
Cube average_windows(const Average& average, const Cube& input, Schedule& schedule) {
  const Cube output = allocate_output(average, input, schedule);
  std::map<int32_t, Convolution> by_count;
  for (const auto& [rows, height] : runs_of(average.window.rows)) {
    for (const auto& [columns, width] : runs_of(average.window.columns)) {
      const auto [entry, is_new] = by_count.try_emplace(height * width);
      Convolution& convolution = entry->second;
      if (is_new) {
        Average sum = average;
        sum.factor /= height * width;
        convolution = sum_windows(sum, input, output, schedule);
      }
      for (int32_t image = 0; image < average.images; ++image) {
        convolution.input = image_of(input, average.images, image);
        convolution.output = image_of(output, average.images, image);
        add_convolutions(
            std::get<Convolution>(slice(convolution, {rows, columns, {0, input.channels}})), 1,
            schedule);
      }
    }
  }
  return output;
}

}  // namespace

std::optional<Average> Average::of(const ir::Node& node) {
  const int32_t zero = device_zero_point(node.input());
  Average average{.input_zero = zero, .output_zero = device_zero_point(node.output())};
  if (node.as<ir::Mean>()) return mean_of(node, average);
  average.images = node.input().shape[0];
  if (const auto* pool = node.as<ir::AveragePool2d>()) {
    average.window = ir::window_over(node.input().shape, pool->size, pool->sliding);
    average.output_zero = zero;
    average.clamp = clamp_of(node);
    return average;
  }
  const ir::Pool2d& pool = *node.as<ir::Pool2d>();
  average.window = ir::window_over(node.input().shape, pool.size, pool.sliding);
  const auto zero_point = [&](size_t index) {
    const ir::Tensor& point = node.input(index);
    return as_int8(point, numeric::value_of_byte(*point.constant.data(), point.type));
  };
  average.input_zero = zero_point(1);
  average.output_zero = zero_point(2);
  return average;
}

bool Average::is_global() const {
  const auto covers = [](const kernels::WindowAxis& axis) {
    return axis.output == 1 && axis.taps == axis.input && axis.pad_before == 0;
  };
  return covers(window.rows) && covers(window.columns);
}

bool Average::has_cells() const {
  if (needs_exact_cells(*this)) return cells_over(window).has_value();
  return std::max(window.rows.input, window.columns.input) <= kMostTaps * kMostStride;
}

void lower_average(const ir::Node& node, Lowering& lowering) {
  Average average = *Average::of(node);
  const auto& [rows, columns] = average.window;
  const Cube input = lowering.features(
      node.op().inputs[0], Cube::dense(Precision::kInt8, average.images * rows.input, columns.input,
                                       node.input().shape.back()));
  Schedule& schedule = lowering.schedule();
  lowering.define(node.op().outputs[0], average.is_global()
                                            ? average_all(average, input, schedule)
                                            : average_windows(average, input, schedule));
}

}  // namespace npuforge::rockchip::compile
