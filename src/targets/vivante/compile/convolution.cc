#include "targets/vivante/compile/convolution.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "targets/vivante/compile/job_builder.h"

namespace npuforge::vivante {
namespace {

using kernels::WindowAxis;

int span_of(const WindowAxis& axis) { return (axis.taps - 1) * axis.dilation + 1; }

// Only square kernels of 1, 2, 3, 5 and 9, at offsets of 0, 1, 2 and 4, are found in jobs that
// others made. Every other kernel is set inside the next of those, with zeros round it.

int proven_offset(int pad) { return pad == 3 ? 4 : pad; }

int proven_kernel_size(int size, const NnJob& job) {
  if (job.depthwise && size < 3) return 3;
  if (size == 1 && job.input.channels == 1) return 2;
  if (size == 4) return 5;
  return size > 5 ? std::max(size, kMaxKernelSize) : size;
}

/// Where the taps along one axis go.
struct TapPlacement {
  int phases;  ///< the reshuffle's stride, or 1
  int lead;    ///< zeros before the first tap

  TapPlacement(const WindowAxis& axis, bool reshuffled)
      : phases(reshuffled ? axis.stride : 1),
        lead(reshuffled ? 0 : proven_offset(axis.pad_before) - axis.pad_before) {}

  int extent(const WindowAxis& axis) const { return lead + base::ceil_div(span_of(axis), phases); }
};

/// Pooling computes four outputs to keep one. That beats a reshuffle only for cheap kernels.
bool strides_by_pooling(const ir::WeightedLayer& layer, const Chip& chip) {
  const auto& [rows, columns] = layer.window;
  if (rows.stride != 2 || columns.stride != 2) return false;
  // Some small layers are known to work on boards only through a reshuffle.
  if (!layer.depthwise) {
    return layer.window.taps() == 1 && layer.input_channels > 1 &&
           (!chip.is_v8() || rows.input >= 3);
  }
  const bool small = !chip.is_v8() && rows.input >= 3 && rows.input <= 7;
  return !small && std::max(TapPlacement(rows, false).extent(rows),
                            TapPlacement(columns, false).extent(columns)) <= kMaxKernelSize;
}

/// The form in which fully connected layers have run on version 8: the input is an image that the
/// kernel just covers.
void fold_into_image(NnJob& job) {
  constexpr int64_t kLongestSide = 15;
  const auto take_side = [&] {
    int64_t side = kLongestSide;
    while (job.input.channels % side != 0) --side;
    job.input.channels /= side;
    return side;
  };
  job.kernel_columns = job.input.columns = take_side();
  job.kernel_rows = job.input.rows = take_side();
}

}  // namespace

bool has_depthwise_job(int64_t channels, const Chip& chip) {
  return chip.is_v8() && (channels == 1 || channels >= chip.nn_cores);
}

NnJob plan_rearrangement(ImageSize size, bool keeps_order, const Chip& chip) {
  NnJob job{.input = size,
            .output = size,
            .depthwise = keeps_order && has_depthwise_job(size.channels, chip)};
  // Nearly all weights are zero, and the plain format has run lengths only for larger kernels.
  constexpr int64_t kMostUncodedChannels = 64;
  const bool wants_runs =
      chip.coefficient_format == CoefficientFormat::kPlain && size.channels > kMostUncodedChannels;
  job.kernel_rows = job.kernel_columns = proven_kernel_size(wants_runs ? 2 : 1, job);
  return job;
}

ConvolutionPlan plan_convolution(const ir::Node& node, const ir::WeightedLayer& layer,
                                 const Chip& chip) {
  const auto& [rows, columns] = layer.window;
  ConvolutionPlan plan{.input = {rows.input, columns.input, layer.input_channels}};
  NnJob& job = plan.job;
  job.input = plan.input;
  job.output = {rows.output, columns.output, layer.output_channels};
  job.input_zero_point = unsigned_zero_point(node.input());
  job.weight_zero_point = unsigned_zero_point(node.input(1));
  job.scale = node.input().scale() * node.input(1).scale() / node.output().scale();
  job.end_like(node);

  job.strided = rows.stride > 1 || columns.stride > 1;
  job.pools = strides_by_pooling(layer, chip);
  const bool reshuffled = job.strided && !job.pools;
  const int kernel_rows = TapPlacement(rows, reshuffled).extent(rows);
  const int kernel_columns = TapPlacement(columns, reshuffled).extent(columns);
  if (reshuffled) {
    job.input = {rows.output + kernel_rows - 1, columns.output + kernel_columns - 1,
                 plan.input.channels * rows.stride * columns.stride};
    plan.reshuffle = reshuffle(layer.window, job.input, job.input_zero_point, chip);
  } else {
    job.rows_before = proven_offset(rows.pad_before);
    job.columns_before = proven_offset(columns.pad_before);
  }
  job.depthwise = !reshuffled && layer.depthwise && layer.output_channels == layer.input_channels &&
                  has_depthwise_job(layer.input_channels, chip);
  // Only a kernel above 1x1 may have a job for each block of channels.
  const int least = layer.depthwise && layer.input_channels > kBlockChannels ? 2 : 1;
  job.kernel_rows = job.kernel_columns =
      proven_kernel_size(std::max({kernel_rows, kernel_columns, least}), job);

  constexpr int64_t kMostFoldedInputs = 1279;
  plan.folded = chip.is_v8() && node.as<ir::FullyConnected>() && plan.input.pixels() == 1 &&
                plan.input.channels > 1 && plan.input.channels <= kMostFoldedInputs;
  if (plan.folded) fold_into_image(job);
  return plan;
}

KernelBank lower_weights(const ir::Node& node, const ir::WeightedLayer& layer,
                         const ConvolutionPlan& plan) {
  const auto& [rows, columns] = layer.window;
  const TapPlacement down(rows, plan.reshuffle.has_value());
  const TapPlacement across(columns, plan.reshuffle.has_value());
  const int64_t size = plan.folded ? 1 : plan.job.kernel_rows;
  const int64_t phases = int64_t{down.phases} * across.phases;
  const int64_t channels = layer.depthwise ? 1 : layer.input_channels;
  const int64_t multiplier = layer.output_channels / layer.input_channels;

  // No 1x1 job with run-length coding is known.
  KernelBank bank{.planes_per_kernel = plan.folded ? plan.job.input.channels : channels * phases,
                  .run_length_coded = size > 1,
                  .was_signed = node.input(1).type == ElementType::kInt8};
  for (const int32_t bias : ir::biases_of(node, layer)) {
    bank.kernels.push_back(
        {bias, layer.depthwise ? std::ssize(bank.kernels) / multiplier * phases : 0});
  }
  const int64_t channel_bytes = phases * size * size;
  bank.weights.assign(layer.output_channels * channels * channel_bytes, plan.job.weight_zero_point);

  const uint8_t* source = node.input(1).constant.data();
  const uint8_t to_unsigned = bank.was_signed ? 0x80 : 0;
  for (int64_t tap = 0; tap < layer.window.taps(); ++tap) {
    const int64_t row = down.lead + tap / columns.taps * rows.dilation;
    const int64_t column = across.lead + tap % columns.taps * columns.dilation;
    const int64_t phase = row % down.phases * across.phases + column % across.phases;
    const int64_t place = (phase * size + row / down.phases) * size + column / across.phases;
    for (int64_t kernel = 0; kernel < layer.output_channels; ++kernel) {
      const uint8_t* from =
          source + (layer.depthwise ? tap * layer.output_channels + kernel
                                    : (kernel * layer.window.taps() + tap) * channels);
      uint8_t* to = &bank.weights[kernel * channels * channel_bytes + place];
      for (int64_t channel = 0; channel < channels; ++channel) {
        to[channel * channel_bytes] = from[channel] ^ to_unsigned;
      }
    }
  }
  return bank;
}

}  // namespace npuforge::vivante
