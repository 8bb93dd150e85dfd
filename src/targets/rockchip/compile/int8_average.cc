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

constexpr auto kMostTaps = static_cast<int32_t>(cna::kernel_width.value(~uint32_t{0}));
constexpr auto kMostStride = static_cast<int32_t>(cna::stride_x.value(~uint32_t{0}));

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

/// An image that no kernel covers shrinks first, to as many means as one does. Each is rounded,
/// but over so many the errors cancel.
Cube average_all(Average average, Cube input, Schedule& schedule) {
  kernels::Window& window = average.window;
  average.factor /= static_cast<double>(window.taps());
  const auto apply = [&](const Average& step) {
    const Cube output = allocate_output(step, input, schedule);
    add_convolutions(sum_windows(step, input, output, schedule), step.images, schedule);
    input = output;
  };
  const auto shrink = [](const kernels::WindowAxis& axis) {
    const int32_t taps = std::min(base::ceil_div(axis.input, kMostTaps), kMostStride);
    return kernels::WindowAxis{axis.input, base::ceil_div(axis.input, taps), taps, taps};
  };
  while (std::max(window.rows.taps, window.columns.taps) > kMostTaps) {
    const kernels::Window cells{shrink(window.rows), shrink(window.columns)};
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
