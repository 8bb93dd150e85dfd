#include "targets/rockchip/compile/float_convolutions.h"

#include <algorithm>
#include <bit>

#include "ir/general_layer.h"
#include "kernels/drivers/support.h"
#include "numeric/float16.h"
#include "targets/rockchip/compile/float_chain.h"
#include "targets/rockchip/compile/float_operands.h"
#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {
namespace {

using Halves = std::vector<uint16_t>;

constexpr Precision kHalf = Precision::kFloat16;
constexpr int32_t kChannelGroup = group_channels(kHalf, true);

/// A convolution of a batch, short of its stages.
struct Layer {
  Cube input;
  int32_t images = 1;
  kernels::Window window;
  int32_t channels = 1;  ///< of the output
  bool depthwise = false;
  /// [kernel][tap][channel], once or for each image. If it is depthwise there is one kernel.
  Halves weights;
  bool weights_per_image = false;

  Cube form() const {
    return Cube::dense(kHalf, images * window.rows.output, window.columns.output, channels);
  }
};

/// One image's weights for some of the input channels.
Address add_weights(const Layer& layer, int32_t image, Span channels, Schedule& schedule) {
  const Filter filter{kHalf, layer.depthwise ? 1 : layer.channels,
                      static_cast<int32_t>(layer.window.taps()), channels.count, layer.depthwise};
  const size_t runs = static_cast<size_t>(filter.kernels) * filter.taps;
  const size_t run = layer.input.channels;
  std::span weights = std::span(layer.weights).subspan(image * runs * run, runs * run);
  Halves part;
  if (channels.count != layer.input.channels) {
    for (size_t i = 0; i < runs; ++i)
      std::ranges::copy(weights.subspan(i * run + channels.first, channels.count),
                        std::back_inserter(part));
    weights = part;
  }
  return schedule.add_constant(pack_weights(filter, base::bytes_of(weights)));
}

void add_works(const Layer& layer, Span channels, const Stages& stages, const Cube& output,
               Schedule& schedule) {
  const bool is_one_work =
      is_pointwise(layer.window) && !layer.weights_per_image && !layer.input.packed;
  const int32_t works = is_one_work ? 1 : layer.images;
  Address weights;
  for (int32_t index = 0; index < works; ++index) {
    if (index == 0 || layer.weights_per_image)
      weights = add_weights(layer, index, channels, schedule);
    const auto part = [&](const Cube& cube) {
      return is_one_work ? in_handy_rows(cube)
                         : cube.rows({index * (cube.height / works), cube.height / works});
    };
    Convolution work =
        Convolution::pointwise(part(layer.input).slice(channels), part(output), weights);
    if (!is_one_work) work.window = layer.window;
    work.depthwise = layer.depthwise;
    work.stages = stages;
    if (stages.ew && !stages.ew->per_channel) work.stages.ew->operand = part(stages.ew->operand);
    schedule.add(work);
  }
}

/// Input channels that one task cannot sum are cut into parts, each of which adds its sums to those
/// before it. `layer` must outlive the Chain.
Chain start_chain(const Layer& layer, std::span<const float> biases, Schedule& schedule) {
  const int32_t all = layer.input.channels;
  const int32_t most =
      layer.input.packed ? all : channels_per_sum(layer.window, all, layer.depthwise);
  std::optional<Cube> sums;
  for (int32_t first = 0;; first += most) {
    const Span channels{first, std::min(most, all - first)};
    Chain chain(schedule, layer.form(), [&, channels](const Stages& stages, const Cube& output) {
      add_works(layer, channels, stages, output, schedule);
    });
    if (sums) {
      chain.combine(Elementwise::Op::kAdd, *sums);
    } else {
      chain.add(biases);
    }
    if (channels.end() == all) return chain;
    sums = chain.store();
  }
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

/// Sums the windows, times a power of two that keeps the sums as small as the values. Returns what
/// is left of the division by `count`.
double set_summing_weights(Layer& layer, double count) {
  const auto divisor = static_cast<float>(std::bit_ceil<uint64_t>(layer.window.taps()));
  layer.weights.assign(layer.window.taps() * layer.channels, numeric::to_float16(1 / divisor));
  return count / divisor;
}

/// Windows side by side, of which the last may reach past the end.
kernels::WindowAxis tiled_axis(int32_t size) {
  const auto stride = static_cast<int32_t>(cna::stride_x.value(~0U));
  if (size <= stride + 1) return {size, 1, size};
  return {size, base::ceil_div(size, stride), stride, stride};
}

}  // namespace

kernels::Window float_window(const ir::Node& node) {
  const auto axes = ir::general_layer_of(node).value_or(kernels::GeneralConvolution{}).axes;
  if (!takes_patches(node)) return {axes[1], axes[2]};
  return {{axes[1].output, axes[1].output}, {axes[2].output, axes[2].output}};
}

int32_t channels_per_sum(const kernels::Window& window, int32_t channels, bool depthwise) {
  const auto fits = [&](int32_t count) {
    return fits_the_cbuf(
        {Cube::dense(kHalf, window.rows.input, window.columns.input, count),
         Cube::dense(kHalf, window.rows.output, window.columns.output, depthwise ? count : 1),
         window, depthwise});
  };
  if (fits(channels)) return channels;
  const int64_t largest = kMostKernelBytes / bytes_of(kHalf) / window.taps();
  auto most = static_cast<int32_t>(std::min<int64_t>(channels, largest)) / kChannelGroup;
  while (most > 0 && !fits(most * kChannelGroup)) most /= 2;
  return depthwise ? 0 : most * kChannelGroup;
}

void lower_float_convolution(const ir::Node& node, Lowering& lowering) {
  const auto& convolution = *node.as<ir::Convolution>();
  const int32_t inputs = node.input().shape.back();
  Layer layer{.images = node.input().shape[0],
              .window = float_window(node),
              .channels = node.output().shape.back(),
              .weights = halves_in(node.input(1))};
  if (convolution.form == ir::Convolution::Form::kDepthwise) {
    layer.depthwise = layer.channels == inputs;
    if (!layer.depthwise) layer.weights = multiplied_out(layer.weights, inputs, layer.channels);
  }
  layer.input =
      takes_patches(node)
          ? gather_patches(node, lowering)
          : lowering.features_for(node.op().inputs[0],
                                  {.output = layer.form().rows({0, layer.window.rows.output}),
                                   .window = layer.window,
                                   .depthwise = layer.depthwise});
  Chain chain = start_chain(layer, floats_in(node.input(2)), lowering.schedule());
  chain.clamp(convolution.min, convolution.max);
  finish_chain(chain, node.op().outputs[0], lowering);
}

void lower_constant_product(const ir::Node& node, Lowering& lowering) {
  const ir::Shape& right = node.input(1).shape;
  const int32_t rows = node.input().shape[1];
  const Layer layer{.input = lowering.features(node.op().inputs[0]),
                    .images = right[0],
                    .window = {{}, {rows, rows}},
                    .channels = right[2],
                    .weights = transposed(halves_in(node.input(1)), right[1], right[2]),
                    .weights_per_image = right[0] > 1};
  Chain chain = start_chain(layer, {}, lowering.schedule());
  finish_chain(chain, node.op().outputs[0], lowering);
}

/// By depthwise convolutions, as the vendor does. A board's PPU misreads its own small results.
void lower_float_average(const ir::Node& node, Lowering& lowering) {
  const ir::Shape& image = node.input().shape;
  const int64_t outputs = node.output().elements() / image[0] / image[3];
  Layer layer{.input = lowering.features(node.op().inputs[0]),
              .images = image[0],
              .window = {tiled_axis(image[1]), tiled_axis(image[2])},
              .channels = image[3],
              .depthwise = true};
  double count = static_cast<double>(image[1]) * image[2];
  if (const auto* pool = node.as<ir::Pool2d>(); pool && !averages_all_pixels(node)) {
    const auto axis = [&](size_t i) {
      return kernels::WindowAxis{image[i + 1], node.output().shape[i + 1], pool->size[i],
                                 pool->sliding.stride[i]};
    };
    layer.window = {axis(0), axis(1)};
    count = static_cast<double>(layer.window.taps());
  }
  for (;;) {
    count = set_summing_weights(layer, count);
    Chain chain = start_chain(layer, {}, lowering.schedule());
    if (layer.window.output_pixels() == outputs) {
      chain.multiply(static_cast<float>(1 / count));
      return finish_chain(chain, node.op().outputs[0], lowering);
    }
    const Cube sums = chain.store();
    layer.input = sums;
    layer.window = {tiled_axis(layer.window.rows.output), tiled_axis(layer.window.columns.output)};
  }
}

}  // namespace npuforge::rockchip::compile
