#include "targets/rockchip/sim/convolution.h"

#include "base/error.h"

namespace npuforge::rockchip {
namespace {

// Limits of the simulator, far beyond any real task, that bound its time and its scratch memory.
constexpr int64_t kMostTrailingPadding = 64;
constexpr size_t kMostChannelsWithoutKernels = 64;
constexpr double kMostMultiplyAdds = 0x1p35;

kernels::WindowAxis decode_axis(const Snapshot& registers, const Field& input, const Field& output,
                                const Field& taps, const Field& stride, const Field& dilation,
                                const Field& pad, const Field& inserted) {
  const auto value = [&](const Field& field) { return static_cast<int32_t>(registers[field]); };
  registers.expect(input, value(input) > 0);
  registers.expect(taps, value(taps) > 0);
  // A stride of 0 repeats the input, which is how the vendor broadcasts.
  registers.expect(inserted, value(inserted) == 0 || registers.is_set(cna::deconvolution));
  const kernels::WindowAxis axis{(value(input) - 1) * (value(inserted) + 1) + 1,
                                 value(output),
                                 value(taps),
                                 value(stride),
                                 value(dilation),
                                 value(pad)};
  if (axis.position(axis.output - 1, axis.taps - 1) >= axis.input + kMostTrailingPadding) {
    base::reject("the windows of {} = {} reach far past {} = {}", name_of(output), axis.output,
                 name_of(input), axis.input);
  }
  return axis;
}

kernels::Window decode_window(const Snapshot& registers) {
  const kernels::Window window{
      decode_axis(registers, cna::input_height, core::output_height, cna::kernel_height,
                  cna::stride_y, cna::dilation_y, cna::pad_top, cna::inserted_zeros_y),
      decode_axis(registers, cna::input_width, core::output_width, cna::kernel_width, cna::stride_x,
                  cna::dilation_x, cna::pad_left, cna::inserted_zeros_x)};
  registers.expect(cna::output_width, registers[cna::output_width] == window.columns.output);
  registers.expect(cna::output_pixels, registers[cna::output_pixels] == window.output_pixels());
  return window;
}

kernels::TiledFilter decode_filter(const Snapshot& registers, Precision type) {
  const int64_t mode = registers[cna::mode];
  registers.expect(cna::mode, mode == kDirectMode || mode == kDepthwiseMode);
  kernels::TiledFilter filter{.depthwise = mode == kDepthwiseMode,
                              .rows = static_cast<size_t>(registers[cna::kernel_height]),
                              .columns = static_cast<size_t>(registers[cna::kernel_width]),
                              .output_channels = static_cast<size_t>(registers[dpu::real_channels]),
                              .tile_channels = kAtomBytes / bytes_of(type),
                              .bfloat = type == Precision::kBfloat16};
  registers.expect(core::depthwise, registers.is_set(core::depthwise) == filter.depthwise);

  const size_t channels = registers[cna::channels];
  registers.expect(cna::channels, channels > 0);
  const int64_t packed = registers[cna::packed_channels] - kOnePackedChannel + 1;
  if (registers.is_set(cna::packed_input)) {
    registers.expect(cna::packed_input, !filter.depthwise);
    registers.expect(cna::packed_channels, packed >= 1 && packed <= 4);
    filter.input_channels = filter.tile_channels = packed;
  } else {
    registers.expect(cna::packed_channels, !registers.is_set(cna::packed_channels));
    const size_t span = kRealChannelSpan;
    filter.input_channels = std::min<size_t>(
        channels, (channels - 1) / span * span + (registers[cna::real_channels] - 1) % span + 1);
  }
  return filter;
}

void place_weights(const Snapshot& registers, const runtime::SimulatedMemory& memory,
                   Convolution& convolution) {
  StoredWeights& weights = convolution.weights;
  const kernels::TiledFilter& filter = weights.filter;
  weights.address = registers[cna::weight_address];
  weights.kernels = registers[cna::kernels];
  registers.expect(cna::kernels, filter.depthwise ? weights.kernels == 1 : weights.kernels > 0);

  // More channels may be stored than the features have: 32 for 24 of float16.
  const size_t kernel_bytes = registers[cna::kernel_bytes];
  const size_t channel_bytes = filter.taps() * bytes_of(convolution.type);
  weights.channels = kernel_bytes / channel_bytes;
  registers.expect(cna::kernel_bytes,
                   kernel_bytes % channel_bytes == 0 &&
                       weights.channels >= filter.tiles() * filter.tile_channels);
  const size_t bytes = weights.kernels * kernel_bytes;
  registers.expect(cna::weight_bytes, static_cast<size_t>(registers[cna::weight_bytes]) == bytes);
  registers.expect(dpu::real_channels, filter.output_channels <=
                                           (filter.depthwise ? weights.channels : weights.kernels) +
                                               kMostChannelsWithoutKernels);
  convolution.weight_bytes = place_input(memory, weights.address, bytes, "the weights");
  if (!is_float(convolution.type)) weights.offsets.resize(filter.output_channels);
}

void place_features(const Snapshot& registers, const runtime::SimulatedMemory& memory,
                    Convolution& convolution) {
  const kernels::TiledFilter& filter = convolution.weights.filter;
  const size_t width = registers[cna::input_width];
  const size_t pixel_bytes = filter.tile_channels * bytes_of(convolution.type);
  const size_t line_stride = registers[cna::line_stride];
  // Rows are otherwise fetched in groups of four, which is what the strides then count.
  const bool single_lines = registers.is_set(cna::group_line_off);
  registers.expect(cna::group_line_off, single_lines || !registers.is_set(cna::packed_input));
  convolution.row_pitch = line_stride * pixel_bytes / (single_lines ? 1 : 4);
  convolution.surface_pitch =
      kAtomBytes * (((single_lines ? width : line_stride) + registers[cna::surface_stride]) &
                    cna::surface_stride.mask());
  convolution.features = place_input(
      memory, registers[cna::feature_address],
      (filter.tiles() - 1) * convolution.surface_pitch +
          (registers[cna::input_height] - 1) * convolution.row_pitch + width * pixel_bytes,
      "the features");
}

InputConverter decode_converter(const Snapshot& registers, const kernels::TiledFilter& filter) {
  const auto channel = [&](const Field& offset, const Field& scale, const Field& shift) {
    return Converter{static_cast<int32_t>(registers[offset]),
                     static_cast<int32_t>(registers[scale]), static_cast<int>(registers[shift]),
                     registers.is_set(cna::add_first), registers.is_set(cna::round_up)};
  };
  // That wider inputs take the four settings in turn is a guess: the vendor sets them all alike.
  return {{channel(cna::offset_0, cna::scale_0, cna::truncate_0),
           channel(cna::offset_1, cna::scale_1, cna::truncate_1),
           channel(cna::offset_2, cna::scale_2, cna::truncate_2),
           channel(cna::offset_3, cna::scale_3, cna::truncate_3)},
          std::min<size_t>(filter.tile_channels, 4),
          registers.is_set(cna::signed_input)};
}

size_t products_per_sum(const kernels::TiledFilter& filter) {
  return filter.taps() * (filter.depthwise ? 1 : filter.input_channels);
}

}  // namespace

double Convolution::largest_sum() const {
  int largest_offset = 0;
  for (const int16_t offset : weights.offsets)
    largest_offset = std::max(largest_offset, std::abs(offset));
  return 128.0 * (128 + largest_offset) * products_per_sum(weights.filter);
}

Convolution decode_convolution(const Snapshot& registers, const runtime::SimulatedMemory& memory) {
  const auto type = static_cast<Precision>(registers[cna::precision]);
  registers.expect(cna::precision, type == Precision::kInt8 || type == Precision::kFloat16 ||
                                       type == Precision::kBfloat16);
  for (const Field& same : {cna::input_precision, core::precision})
    registers.expect(same, registers[same] == registers[cna::precision]);
  registers.expect(core::output_channels,
                   registers[core::output_channels] >= registers[dpu::real_channels]);

  Convolution convolution{.type = type,
                          .window = decode_window(registers),
                          .pad_value = registers.word(cna::pad_value),
                          .weights = {.filter = decode_filter(registers, type)}};
  const kernels::TiledFilter& filter = convolution.weights.filter;
  check_cbuf(registers);
  place_weights(registers, memory, convolution);
  place_features(registers, memory, convolution);
  if (!registers.is_set(cna::converter_bypass)) {
    registers.expect(cna::converter_bypass, !is_float(type));
    convolution.converter = decode_converter(registers, filter);
  }
  if (registers.is_set(cna::deconvolution)) {
    registers.expect(cna::deconvolution,
                     !convolution.converter && !registers.is_set(cna::packed_input));
    expect_bounded(static_cast<double>(convolution.window.input_pixels()) * filter.tiles(),
                   "the spread input");
    convolution.spread = {static_cast<size_t>(registers[cna::inserted_zeros_y] + 1),
                          static_cast<size_t>(registers[cna::inserted_zeros_x] + 1)};
  }

  const double multiply_adds = static_cast<double>(convolution.window.output_pixels()) *
                               filter.output_channels * products_per_sum(filter);
  if (multiply_adds > kMostMultiplyAdds) {
    base::reject("its {} multiply-adds are over the simulator's limit of {}", multiply_adds,
                 kMostMultiplyAdds);
  }
  return convolution;
}

}  // namespace npuforge::rockchip
