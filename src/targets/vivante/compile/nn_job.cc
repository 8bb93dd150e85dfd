#include "targets/vivante/compile/nn_job.h"

#include <bit>
#include <numeric>

#include "targets/vivante/compile/tiling.h"

namespace npuforge::vivante {
namespace {

constexpr int kFloatFractionBits = 23;
constexpr int kFloatExponentBias = 127;

/// Version 7 has room for the top of the float's fraction. Truncated, as the vendor's compiler
/// does.
void set_scale(float scale, const Chip& chip, NnDescriptor& job) {
  constexpr int kLowBits = NnDescriptor::kMultiplierBits;
  const uint32_t fraction = std::bit_cast<uint32_t>(scale) & ((1U << kFloatFractionBits) - 1);
  if (chip.is_v8()) {
    job.multiplier = fraction & ((1U << kLowBits) - 1);
    job.multiplier_extension = fraction >> kLowBits;
    job.shift = shift_field(scale_shift(scale) - kLowBits);
  } else {
    job.multiplier = fraction >> (kFloatFractionBits - kLowBits);
    job.shift = scale_shift(scale);
  }
}

}  // namespace

ImageSize image_size(const ir::Tensor& tensor) {
  const size_t rank = tensor.shape.size();
  const int64_t channels = rank >= 1 ? tensor.shape[rank - 1] : 1;
  const int64_t columns = rank >= 2 ? tensor.shape[rank - 2] : 1;
  return {tensor.elements() / columns / channels, columns, channels};
}

void NnJob::end_like(const ir::Node& node) {
  output_zero_point = unsigned_zero_point(node.output());
  relu = ir::epilogue_of(node.op().operation)->min > numeric::lowest_8_bit(node.output().type);
}

uint32_t KernelBank::stored_bias(int64_t kernel, const NnDescriptor& job, const Chip& chip) const {
  const int64_t count = planes_per_kernel * job.kernel_rows * job.kernel_columns;
  const uint8_t* first = &weights[kernel * count];
  const int64_t sum =
      std::accumulate(first, first + count, int64_t{0}) - count * job.weight_zero_point;
  return static_cast<uint32_t>(kernels[kernel].bias +
                               (chip.input_offset() - job.border_value) * sum);
}

int scale_shift(float scale) {
  const auto exponent = static_cast<int>(std::bit_cast<uint32_t>(scale) >> kFloatFractionBits);
  return NnDescriptor::kMultiplierBits + kFloatExponentBias - exponent;
}

NnDescriptor describe(const NnJob& job, const Chip& chip) {
  NnDescriptor descriptor;
  descriptor.kernel_rows = job.kernel_rows;
  descriptor.kernel_columns = job.kernel_columns;
  descriptor.depthwise = job.depthwise ? 1 : 0;
  descriptor.kernel_depth = job.input.channels;
  descriptor.weight_zero_point = job.weight_zero_point;

  descriptor.input_rows = descriptor.input_plane_rows = job.input.rows;
  descriptor.input_columns = descriptor.input_row_bytes = job.input.columns;
  descriptor.row_offset = -job.rows_before;
  descriptor.column_offset = -job.columns_before;
  descriptor.border_value = job.input_zero_point;

  descriptor.output_rows = descriptor.output_plane_rows = job.output.rows;
  descriptor.output_columns = descriptor.output_row_bytes = job.output.columns;
  descriptor.output_channels = job.output.channels;
  if (job.pools) {
    descriptor.pooling = NnDescriptor::kFirstPixelPooling;
    descriptor.pooling_is_3x3 = 0;
    descriptor.output_rows *= 2;
    descriptor.output_columns *= 2;
  }

  if (chip.is_v8()) {
    descriptor.no_z_offset = descriptor.no_flush = 1;
    descriptor.row_offset_sign = job.rows_before > 0 ? 1 : 0;
    descriptor.column_offset_sign = job.columns_before > 0 ? 1 : 0;
  }

  set_scale(job.scale, chip, descriptor);
  descriptor.output_zero_point = job.output_zero_point;
  descriptor.relu = job.relu ? 1 : 0;
  choose_tiles(chip, job.strided, descriptor);
  return descriptor;
}

}  // namespace npuforge::vivante
