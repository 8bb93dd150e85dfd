#include "targets/vivante/compile/averages.h"

#include <algorithm>

#include "ir/weighted_layer.h"

namespace npuforge::vivante {
namespace {

bool is_over_pixels(const ir::Node& node, const ir::Mean& mean) {
  const ir::Shape& shape = node.input().shape;
  return !shape.empty() && node.output().elements() == shape.back() &&
         std::ranges::count(mean.axes, std::ssize(shape) - 1) == 0;
}

bool reaches_outside(const kernels::WindowAxis& axis) {
  return axis.pad_before > 0 || !axis.contains(axis.position(axis.output - 1, axis.taps - 1));
}

bool covers_all(const kernels::WindowAxis& axis) {
  return axis.output == 1 && axis.covered(0) == std::pair<int64_t, int64_t>(0, axis.input);
}

}  // namespace

std::optional<Average> Average::of(const ir::Node& node) {
  ir::Tensor input = node.input();
  ir::Tensor output = node.output();
  ir::Epilogue clamp{{}, numeric::lowest_8_bit(output.type), numeric::highest_8_bit(output.type)};
  if (const ir::Epilogue* own = ir::epilogue_of(node.op().operation)) clamp = *own;
  std::array<int32_t, 2> size{1, 1};
  ir::Sliding sliding;
  if (const auto* mean = node.as<ir::Mean>()) {
    if (!is_over_pixels(node, *mean)) return std::nullopt;
  } else if (const auto* pool = node.as<ir::AveragePool2d>()) {
    std::tie(size, sliding) = std::tie(pool->size, pool->sliding);
    input.quantization = output.quantization;
  } else {
    std::tie(size, sliding) = std::tie(node.as<ir::Pool2d>()->size, node.as<ir::Pool2d>()->sliding);
    const auto quantization = [&](size_t index) {
      const ir::Tensor& point = node.input(index);
      return ir::Quantization{{1}, {numeric::value_of_byte(*point.constant.data(), point.type)}};
    };
    input.quantization = quantization(1);
    output.quantization = quantization(2);
  }

  Average average;
  const int32_t channels = input.shape.back();
  ir::Tensor weights{.type = ElementType::kUint8, .shape = {1, size[0], size[1], channels}};
  int64_t count = int64_t{size[0]} * size[1];
  bool is_global = true;
  if (!node.as<ir::Mean>()) {
    const auto [rows, columns] = ir::window_over(input.shape, size, sliding);
    is_global = input.shape[0] == 1 && covers_all(rows) && covers_all(columns);
    average.padded_ = !is_global && (reaches_outside(rows) || reaches_outside(columns));
  }
  average.op_ = {
      .operation = ir::DepthwiseConv2d{sliding, clamp}, .inputs = {0, 1}, .outputs = {2}};
  if (is_global) {
    count = input.elements() / channels;
    input.shape = {1, 1, channels, static_cast<int32_t>(count)};
    weights.shape = {1, 1, 1, static_cast<int32_t>(count)};
    output.shape = {1, 1, channels, 1};
    average.op_.operation = ir::Conv2d{{}, clamp};
  }
  weights.quantization = {{1.0F / static_cast<float>(count)}, {0}};
  average.tensors_ = {std::move(input), std::move(weights), std::move(output)};
  return average;
}

void Average::fill_weights() {
  ir::Tensor& weights = tensors_[op_.inputs[1]];
  weights.constant = base::SharedBytes(std::vector<uint8_t>(weights.elements(), 1));
}

}  // namespace npuforge::vivante
