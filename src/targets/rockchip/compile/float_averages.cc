#include "targets/rockchip/compile/float_averages.h"

#include <algorithm>
#include <bit>

#include "ir/weighted_layer.h"
#include "numeric/float16.h"
#include "targets/rockchip/compile/float_operands.h"
#include "targets/rockchip/compile/float_sums.h"
#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {
namespace {

/// Has the layer sum its windows, over a power of two that keeps the sums as small as the values.
/// Returns that divisor.
float set_summing_weights(FloatLayer& layer) {
  const auto divisor = static_cast<float>(std::bit_ceil<uint64_t>(layer.window.taps()));
  layer.weights.assign(layer.window.taps() * layer.channels, numeric::to_float16(1 / divisor));
  return divisor;
}

/// Windows side by side, of which the last may reach past the end.
kernels::WindowAxis tiled_axis(int32_t size) {
  const auto stride = static_cast<int32_t>(cna::stride_x.highest());
  if (size <= stride + 1) return {size, 1, size};
  return {size, base::ceil_div(size, stride), stride, stride};
}

int64_t inputs_under(const kernels::WindowAxis& axis, int32_t output) {
  const auto [first, end] = axis.covered(output);
  return end - first;
}

bool has_padding(const kernels::WindowAxis& axis) {
  return std::min(inputs_under(axis, 0), inputs_under(axis, axis.output - 1)) < axis.taps;
}

/// Padding does not count, so each pixel has a factor of its own.
Cube add_factors(const FloatLayer& layer, float divisor, Schedule& schedule) {
  const auto& [rows, columns] = layer.window;
  Cube cube = layer.form();
  std::vector<float> factors;
  for (int32_t y = 0; y < cube.height; ++y) {
    for (int32_t x = 0; x < cube.width; ++x) {
      const int64_t count = inputs_under(rows, y % rows.output) * inputs_under(columns, x);
      factors.insert(factors.end(), cube.channels, divisor / static_cast<float>(count));
    }
  }
  cube.address = schedule.add_constant(
      lay_out({.shape = {cube.height, cube.width, cube.channels},
               .constant = base::SharedBytes::copy_of(base::bytes_of(factors))},
              cube));
  return cube;
}

}  // namespace

std::optional<kernels::Window> averaged_window(const ir::Node& node) {
  const ir::Shape& image = node.input().shape;
  if (const auto* pool = node.as<ir::Pool2d>())
    return ir::window_over(image, pool->size, pool->sliding);
  if (const auto* pool = node.as<ir::AveragePool2d>())
    return ir::window_over(image, pool->size, pool->sliding);
  const std::vector<int32_t>& axes = node.as<ir::Mean>()->axes;
  if (image.size() != 4 || axes.empty() || axes.front() < 1 || axes.back() > 2) return std::nullopt;
  const auto along = [&](int32_t axis) {
    const int32_t taps = std::ranges::count(axes, axis) != 0 ? image[axis] : 1;
    return kernels::WindowAxis{image[axis], image[axis] / taps, taps};
  };
  return kernels::Window{along(1), along(2)};
}

bool is_global(const kernels::Window& window) {
  return window.output_pixels() == 1 && window.taps() == window.input_pixels() &&
         !has_padding(window.rows) && !has_padding(window.columns);
}

void lower_float_average(const ir::Node& node, Lowering& lowering) {
  const kernels::Window window = averaged_window(node).value_or(kernels::Window{});
  FloatLayer layer{.input = lowering.features(node.op().inputs[0]),
                   .images = node.input().shape[0],
                   .window = window,
                   .channels = node.input().shape[3],
                   .depthwise = true};
  float divisor = 1;
  // A large image shrinks step by step.
  while (is_global(window)) {
    layer.window = {tiled_axis(layer.input.height / layer.images), tiled_axis(layer.input.width)};
    if (layer.window.output_pixels() == 1) break;
    divisor *= set_summing_weights(layer);
    layer.input = start_chain(layer, {}, lowering).store();
  }
  divisor *= set_summing_weights(layer);
  Chain chain = start_chain(layer, {}, lowering);
  if (has_padding(window.rows) || has_padding(window.columns)) {
    chain.combine(Elementwise::Op::kMultiply, add_factors(layer, divisor, lowering.schedule()));
  } else {
    chain.multiply(divisor / static_cast<float>(window.taps()));
  }
  finish_chain(chain, node.op().outputs[0], lowering);
}

}  // namespace npuforge::rockchip::compile
