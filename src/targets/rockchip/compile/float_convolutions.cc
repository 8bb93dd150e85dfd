#include "targets/rockchip/compile/float_convolutions.h"

#include <algorithm>

#include "ir/general_layer.h"
#include "kernels/drivers/support.h"
#include "targets/rockchip/compile/copies.h"
#include "targets/rockchip/compile/float_operands.h"
#include "targets/rockchip/compile/float_sums.h"
#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {
namespace {

using Form = ir::Convolution::Form;

kernels::Window stated_window(const ir::Node& node) {
  const auto axes = ir::general_layer_of(node).value_or(kernels::GeneralConvolution{}).axes;
  return {axes[1], axes[2]};
}

/// From [matrix][row][column] to [matrix][column][row].
Halves transposed(const Halves& matrices, size_t rows, size_t columns) {
  Halves result(matrices.size());
  for (size_t start = 0; start < matrices.size(); start += rows * columns) {
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = 0; column < columns; ++column)
        result[start + column * rows + row] = matrices[start + row * columns + column];
    }
  }
  return result;
}

/// The dense weights that give each input channel several outputs.
Halves multiplied_out(const Halves& depthwise, size_t inputs, size_t outputs) {
  const size_t taps = depthwise.size() / outputs;
  Halves dense(depthwise.size() * inputs);
  for (size_t i = 0; i < depthwise.size(); ++i) {
    const size_t output = i % outputs;
    dense[(output * taps + i / outputs) * inputs + output / (outputs / inputs)] = depthwise[i];
  }
  return dense;
}

/// Has the host make each window's values the channels of one pixel.
Cube gather_patches(const ir::Node& node, Lowering& lowering) {
  Schedule& schedule = lowering.schedule();
  const ir::Shape& weights = node.input(1).shape;
  const ir::Shape& output = node.output().shape;
  const ir::Shape split{output[0] * output[1], weights[1], output[2], weights[2] * weights[3]};
  const auto apply = [&](ir::Operation operation, ir::TensorId input, const ir::Shape& shape) {
    const ir::TensorId result =
        schedule.add_tensor({node.op().name + " (patches)", node.input().type, shape});
    schedule.add_step_after_job({node.op().name, std::move(operation), {input}, {result}});
    return result;
  };
  lowering.fetch(node.op().inputs[0]);
  const ir::TensorId patches =
      apply(ir::Transpose{{0, 2, 1, 3}}, apply(ir::Reshape{split}, node.op().inputs[0], split),
            {split[0], split[2], split[1], split[3]});
  schedule.end_job();
  const Cube cube = schedule.allocate(Cube::dense(kHalf, split[0], split[2], split[1] * split[3]));
  schedule.upload(patches, cube);
  return cube;
}

/// Along one axis of a transposed convolution, the outputs a stride apart from the `index`th on.
/// They are an ordinary convolution of the input with every stride-th tap, in reverse.
struct Phase {
  Phase(const kernels::WindowAxis& transposed, int32_t index) : step(transposed.stride) {
    const auto floor_div = [&](int32_t value) {
      return (value - (value < 0 ? step - 1 : 0)) / step;
    };
    const int32_t shift = index + transposed.pad_before;
    const int32_t first = floor_div(shift - transposed.taps) + 1;
    axis = {transposed.input,
            base::ceil_div(transposed.output, step),
            std::max(floor_div(shift) - first + 1, 1),
            1,
            1,
            -first};
    first_tap = shift - first * step;
  }

  /// The transposed convolution's, or below zero if none reaches these outputs.
  int32_t tap(int32_t own) const { return first_tap - own * step; }

  int32_t step;
  int32_t first_tap;
  kernels::WindowAxis axis;
};

Halves weights_of_phase(const ir::Tensor& tensor, const Halves& all, const Phase& rows,
                        const Phase& columns) {
  const ir::Shape& shape = tensor.shape;
  Halves weights;
  for (int64_t kernel = 0; kernel < shape[0]; ++kernel) {
    for (int32_t y = 0; y < rows.axis.taps; ++y) {
      for (int32_t x = 0; x < columns.axis.taps; ++x) {
        weights.resize(weights.size() + shape[3]);
        if (rows.tap(y) < 0 || columns.tap(x) < 0) continue;
        const int64_t run = (kernel * shape[1] + rows.tap(y)) * shape[2] + columns.tap(x);
        std::copy_n(all.begin() + run * shape[3], shape[3], weights.end() - shape[3]);
      }
    }
  }
  return weights;
}

/// No FP16 program shows the CNA's own mode for this, so each phase is a convolution, and passes
/// interleave them.
void lower_transposed(const ir::Node& node, Lowering& lowering) {
  Schedule& schedule = lowering.schedule();
  const auto& convolution = *node.as<ir::Convolution>();
  const auto [rows, columns] = stated_window(node);
  const Halves weights = halves_in(node.input(1));
  FloatLayer layer{.input = lowering.features(node.op().inputs[0]),
                   .images = node.input().shape[0],
                   .channels = node.output().shape.back()};
  const auto weave = [&](const std::vector<Cube>& parts, int32_t down, int32_t across,
                         int64_t runs) {
    const Cube& part = parts.front();
    if (parts.size() == 1) return part;
    const Cube woven = schedule.allocate(
        Cube::dense(kHalf, part.height * down, part.width * across, part.channels));
    interleave(parts, static_cast<int32_t>(runs), woven, schedule);
    return woven;
  };
  std::vector<Cube> row_phases;
  for (int32_t y = 0; y < rows.stride; ++y) {
    std::vector<Cube> phases;
    for (int32_t x = 0; x < columns.stride; ++x) {
      layer.window = {Phase(rows, y).axis, Phase(columns, x).axis};
      layer.weights = weights_of_phase(node.input(1), weights, {rows, y}, {columns, x});
      phases.push_back(start_chain(layer, floats_in(node.input(2)), lowering).store());
    }
    row_phases.push_back(weave(phases, 1, columns.stride, phases[0].pixels()));
  }
  Cube output = weave(row_phases, rows.stride, 1, row_phases[0].height);
  if (const Cube form = cube_of(node.output()); output.pixels() != form.pixels()) {
    const Cube larger = std::exchange(output, schedule.allocate(form));
    for (int32_t image = 0; image < layer.images; ++image) {
      schedule.add(Pass{
          image_of(larger, layer.images, image).rows({0, rows.output}).columns({0, columns.output}),
          image_of(output, layer.images, image)});
    }
  }
  Chain chain(schedule, output);
  chain.clamp(convolution.min, convolution.max);
  finish_chain(chain, node.op().outputs[0], lowering);
}

}  // namespace

kernels::Window float_window(const ir::Node& node) {
  const auto [rows, columns] = stated_window(node);
  if (takes_patches(node)) return {{rows.output, rows.output}, {columns.output, columns.output}};
  if (node.as<ir::Convolution>()->form != Form::kTransposed) return {rows, columns};
  const auto largest = [](const kernels::WindowAxis& axis) {
    kernels::WindowAxis phase = Phase(axis, 0).axis;
    phase.taps = base::ceil_div(axis.taps, axis.stride);
    return phase;
  };
  return {largest(rows), largest(columns)};
}

void lower_float_convolution(const ir::Node& node, Lowering& lowering) {
  const auto& convolution = *node.as<ir::Convolution>();
  if (convolution.form == Form::kTransposed) return lower_transposed(node, lowering);
  const int32_t inputs = node.input().shape.back();
  FloatLayer layer{.input = cube_of(node.input()),
                   .images = node.input().shape[0],
                   .window = float_window(node),
                   .channels = node.output().shape.back(),
                   .weights = halves_in(node.input(1))};
  if (convolution.form == Form::kDepthwise) {
    layer.depthwise = layer.channels == inputs;
    if (!layer.depthwise) layer.weights = multiplied_out(layer.weights, inputs, layer.channels);
  }
  if (takes_patches(node)) {
    layer.input = gather_patches(node, lowering);
  } else if (takes_padding(node)) {
    layer.node = &node;
  } else {
    layer.input = lowering.features(node.op().inputs[0]);
  }
  Chain chain = start_chain(layer, floats_in(node.input(2)), lowering);
  chain.clamp(convolution.min, convolution.max);
  finish_chain(chain, node.op().outputs[0], lowering);
}

bool takes_padding(const ir::Node& node) {
  const auto* convolution = node.as<ir::Convolution>();
  if (!convolution || convolution->form == Form::kTransposed || takes_patches(node)) return false;
  const kernels::Window window = stated_window(node);
  const int32_t inputs = node.input().shape.back();
  const bool depthwise =
      convolution->form == Form::kDepthwise && inputs == node.output().shape.back();
  const Cube input = cube_of(node.input());
  if (is_pointwise(window) && in_handy_rows(input).width != input.width) return false;
  return channels_per_sum(window, inputs, depthwise) == inputs;
}

void lower_constant_product(const ir::Node& node, Lowering& lowering) {
  const ir::Shape& right = node.input(1).shape;
  const int32_t rows = node.input().shape[1];
  const FloatLayer layer{.input = lowering.features(node.op().inputs[0]),
                         .images = right[0],
                         .window = {{}, {rows, rows}},
                         .channels = right[2],
                         .weights = transposed(halves_in(node.input(1)), right[1], right[2]),
                         .weights_per_image = right[0] > 1};
  Chain chain = start_chain(layer, {}, lowering);
  finish_chain(chain, node.op().outputs[0], lowering);
}

}  // namespace npuforge::rockchip::compile
