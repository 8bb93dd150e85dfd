#include "targets/vivante/compile/layer_jobs.h"

#include <algorithm>
#include <utility>

#include "targets/vivante/compile/channel_groups.h"
#include "targets/vivante/compile/convolution.h"

namespace npuforge::vivante {
namespace {

/// Within each block.
ChannelOrder sorted_by(ChannelOrder order, const Ranks& ranks) {
  const auto place = [&](int32_t c) { return std::pair(c / kBlockChannels, ranks[c]); };
  if (!ranks.empty()) std::ranges::stable_sort(order, {}, place);
  return order;
}

class Layer {
 public:
  Layer(const ir::Node& node, const ir::WeightedLayer& layer, const Chip& chip)
      : layer_(layer),
        chip_(chip),
        plan_(plan_convolution(node, layer, chip)),
        bank_(lower_weights(node, layer, plan_)),
        groups_(has_channel_scales(node)
                    ? group_channels(channel_factors(node), plan_.job, bank_)
                    : ChannelGroups{{plan_.job.scale}, Ranks(layer.output_channels)}) {}

  Ranks ranks_of_input(const Ranks& of_output) const {
    if (layer_.input_channels != layer_.output_channels) return {};
    if (groups_.factors.size() > 1) return groups_.group_of;
    return plan_.job.depthwise ? of_output : Ranks{};
  }

  Planes add_jobs(Planes input, const Ranks& ranks, JobBuilder& builder) const {
    if (plan_.job.depthwise && !is_worth_its_runs(input.order, true))
      input = builder.rearrange(input, by_group(), plan_.job.input_zero_point);
    if (plan_.reshuffle) input.value = builder.add_job(*plan_.reshuffle, input.value);

    const ImageSize& size = plan_.job.output;
    Planes output{builder.new_value(size.bytes()), size,
                  plan_.job.depthwise ? input.order : free_order(ranks)};
    const std::vector<int32_t> input_planes = planes_of(input.order);
    for (const std::span<const int32_t> run : runs_of(output.order)) {
      const int64_t first = run.data() - output.order.data();
      const ValueId part =
          builder.part_of(output.value, first * size.pixels(), std::ssize(run) * size.pixels());
      add_job(run, input_planes, input.value, part, builder);
    }

    ChannelOrder order = sorted_by(output.order, ranks);
    if (groups_.gains.empty() && order == output.order) return output;
    return builder.rearrange(output, std::move(order), plan_.job.output_zero_point, groups_.gains,
                             groups_.unit);
  }

 private:
  /// Whether a run reads no others. A 1x1 kernel keeps them all: none has run on one.
  bool reads_own_planes() const { return layer_.depthwise && plan_.job.kernel_rows > 1; }

  ChannelOrder by_group() const {
    return sorted_by(natural_order(layer_.output_channels), groups_.group_of);
  }

  /// Neighbours of one group. A depthwise layer that is expanded has weights for each pair of
  /// planes in a run, so its runs also end with their blocks.
  std::vector<std::span<const int32_t>> runs_of(std::span<const int32_t> order) const {
    std::vector<std::span<const int32_t>> runs;
    const bool by_block = reads_own_planes() && !plan_.job.depthwise;
    const auto run_of = [&](int32_t c) {
      return std::pair(groups_.group_of[c], by_block ? c / kBlockChannels : 0);
    };
    while (!order.empty()) {
      const auto end =
          std::ranges::find_if(order, [&](int32_t c) { return run_of(c) != run_of(order[0]); });
      order = order.subspan(runs.emplace_back(order.begin(), end).size());
    }
    return runs;
  }

  /// Whether a job for each run of `order` beats sorting by group and moving the planes. Version 8
  /// stores every zero of a job that moves planes, so that one counts for several.
  bool is_worth_its_runs(const ChannelOrder& order, bool saves_a_job) const {
    constexpr size_t kChannelsPerJob = 16;
    const size_t saved =
        (saves_a_job ? 1 : 0) + (chip_.is_v8() ? order.size() / kChannelsPerJob : 0);
    return runs_of(order).size() <= runs_of(by_group()).size() + saved;
  }

  ChannelOrder free_order(const Ranks& ranks) const {
    ChannelOrder order = sorted_by(by_group(), ranks);
    return is_worth_its_runs(order, groups_.gains.empty()) ? order : by_group();
  }

  /// The kernels of `channels`, for an input whose channels lie in `input_planes`.
  KernelBank select(std::span<const int32_t> channels,
                    std::span<const int32_t> input_planes) const {
    KernelBank bank{.planes_per_kernel = bank_.planes_per_kernel,
                    .run_length_coded = bank_.run_length_coded,
                    .was_signed = bank_.was_signed};
    const size_t size = bank_.weights.size() / bank_.kernels.size();
    const size_t block = size / input_planes.size();
    bank.weights.resize(channels.size() * size);
    for (const int32_t channel : channels) {
      const uint8_t* from = &bank_.weights[channel * size];
      uint8_t* to = &bank.weights[bank.kernels.size() * size];
      int64_t& plane = bank.kernels.emplace_back(bank_.kernels[channel]).first_plane;
      if (layer_.depthwise) {
        plane = input_planes[plane / bank.planes_per_kernel] * bank.planes_per_kernel;
        std::copy_n(from, size, to);
        continue;
      }
      for (size_t i = 0; i < input_planes.size(); ++i)
        std::copy_n(from + i * block, block, to + input_planes[i] * block);
    }
    return bank;
  }

  void add_job(std::span<const int32_t> channels, std::span<const int32_t> input_planes,
               ValueId input, ValueId output, JobBuilder& builder) const {
    KernelBank bank = select(channels, input_planes);
    NnJob job = plan_.job;
    job.output.channels = std::ssize(channels);
    job.scale = groups_.factors[groups_.group_of[channels[0]]];
    if (reads_own_planes()) {
      const auto [least, most] =
          std::ranges::minmax(bank.kernels, {}, &KernelBank::Kernel::first_plane);
      for (KernelBank::Kernel& kernel : bank.kernels) kernel.first_plane -= least.first_plane;
      job.input.channels = most.first_plane - least.first_plane + bank.planes_per_kernel;
      job.depthwise = job.depthwise && has_depthwise_job(job.output.channels, chip_);
      input = builder.part_of(input, least.first_plane * job.input.pixels(), job.input.bytes());
    }
    builder.add_job(job, bank, input, output);
  }

  const ir::WeightedLayer& layer_;
  const Chip& chip_;
  ConvolutionPlan plan_;
  KernelBank bank_;
  ChannelGroups groups_;
};

}  // namespace

Ranks ranks_of_input(const ir::Node& node, const ir::WeightedLayer& layer, const Ranks& of_output,
                     const Chip& chip) {
  return layer.depthwise ? Layer(node, layer, chip).ranks_of_input(of_output) : Ranks{};
}

Planes add_layer_jobs(const ir::Node& node, const ir::WeightedLayer& layer, Planes input,
                      const Ranks& ranks, JobBuilder& builder) {
  return Layer(node, layer, builder.chip()).add_jobs(std::move(input), ranks, builder);
}

}  // namespace npuforge::vivante
