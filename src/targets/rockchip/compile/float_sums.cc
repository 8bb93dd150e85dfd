#include "targets/rockchip/compile/float_sums.h"

#include <algorithm>

#include "kernels/drivers/support.h"
#include "targets/rockchip/compile/convolution_works.h"
#include "targets/rockchip/compile/copies.h"

namespace npuforge::rockchip::compile {
namespace {

constexpr int32_t kChannelGroup = group_channels(kHalf, true);

/// One image's weights for some of the input channels.
Address add_weights(const FloatLayer& layer, int32_t image, Span channels, Schedule& schedule) {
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

void add_works(const FloatLayer& layer, Span channels, const Stages& stages, const Cube& output,
               Lowering& lowering) {
  Schedule& schedule = lowering.schedule();
  Convolution whole{layer.input.slice(channels), output, layer.window, layer.depthwise,
                    add_weights(layer, 0, channels, schedule)};
  whole.stages = stages;
  if (layer.node) return convolve(*layer.node, whole, layer.images, lowering);
  if (!is_pointwise(layer.window)) return add_convolutions(whole, layer.images, schedule);

  const int32_t parts = layer.weights_per_image ? layer.images : 1;
  for (int32_t index = 0; index < parts; ++index) {
    const auto part = [&](const Cube& cube) { return in_handy_rows(image_of(cube, parts, index)); };
    Convolution work = Convolution::pointwise(
        part(whole.input), part(output),
        index == 0 ? whole.weights : add_weights(layer, index, channels, schedule));
    work.depthwise = layer.depthwise;
    work.stages = stages;
    if (stages.ew && !stages.ew->per_channel) work.stages.ew->operand = part(stages.ew->operand);
    schedule.add(work);
  }
}

}  // namespace

int32_t channels_per_sum(const kernels::Window& window, int32_t channels, bool depthwise) {
  const auto fits = [&](int32_t count) {
    return !has_room_in_the_cbuf({{.type = kHalf, .channels = count},
                                  {.type = kHalf, .channels = depthwise ? count : 1},
                                  window,
                                  depthwise});
  };
  if (fits(channels)) return channels;
  const int64_t largest = kMostKernelBytes / bytes_of(kHalf) / window.taps();
  auto most = static_cast<int32_t>(std::min<int64_t>(channels, largest)) / kChannelGroup;
  while (most > 0 && !fits(most * kChannelGroup)) most /= 2;
  return depthwise ? 0 : most * kChannelGroup;
}

Chain start_chain(const FloatLayer& layer, std::span<const float> biases, Lowering& lowering) {
  const int32_t all = layer.input.channels;
  const int32_t most = channels_per_sum(layer.window, all, layer.depthwise);
  std::optional<Cube> sums;
  for (int32_t first = 0;; first += most) {
    const Span channels{first, std::min(most, all - first)};
    const auto source = [&, channels](const Stages& stages, const Cube& output) {
      add_works(layer, channels, stages, output, lowering);
    };
    // No FP16 program shows a depthwise convolution with an operand.
    Chain chain(lowering.schedule(), layer.form(), source, !layer.depthwise);
    if (sums) {
      chain.combine(Elementwise::Op::kAdd, *sums);
    } else {
      chain.add(biases);
    }
    if (channels.end() == all) return chain;
    sums = chain.store();
  }
}

}  // namespace npuforge::rockchip::compile
