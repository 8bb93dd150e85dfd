#include "targets/vivante/sim/nn_unit.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"
#include "kernels/planar_convolution.h"
#include "targets/vivante/sim/coefficient_decoder.h"

namespace npuforge::vivante {
namespace {

void expect_features_of(const Chip& chip, const NnDescriptor& job) {
  const auto expect = [&](bool holds, std::string_view field, int64_t value) {
    if (!holds) base::reject("{} = {} is not modelled for the {}", field, value, chip.target);
  };
  expect((job.no_z_offset != 0) == chip.is_v8(), "no_z_offset", job.no_z_offset);
  if (!chip.is_v8()) {
    expect(job.depthwise == 0, "depthwise", job.depthwise);
    expect(job.multiplier_extension == 0, "multiplier_extension", job.multiplier_extension);
    return;
  }
  expect((job.row_offset_sign != 0) == (job.row_offset < 0), "row_offset_sign",
         job.row_offset_sign);
  expect((job.column_offset_sign != 0) == (job.column_offset < 0), "column_offset_sign",
         job.column_offset_sign);
  expect(job.depthwise == 0 || job.kernel_depth == job.output_channels,
         "a depthwise job with kernel_depth", job.kernel_depth);
}

void expect_modelled_pooling(const NnDescriptor& job) {
  if (job.pooling == NnDescriptor::kNoPooling) return;
  const bool maximum = job.pooling == NnDescriptor::kMaxPooling;
  if (job.pooling_is_3x3 != 0 || (!maximum && job.pooling != NnDescriptor::kFirstPixelPooling)) {
    base::reject("pooling = {} with pooling_is_3x3 = {} is not modelled", job.pooling,
                 job.pooling_is_3x3);
  }
  if (maximum && (job.output_rows % 2 != 0 || job.output_columns % 2 != 0))
    base::reject("max pooling of an odd number of rows or columns is not modelled");
}

/// What pooling leaves of so many rows or columns.
int64_t pooled(const NnDescriptor& job, int64_t unpooled) {
  return job.pooling == NnDescriptor::kNoPooling ? unpooled : base::ceil_div(unpooled, 2);
}

/// The pixels that first-pixel pooling would drop are never computed.
kernels::WindowAxis window_axis(int64_t input, int64_t unpooled, int64_t taps, int64_t offset,
                                int32_t stride) {
  return {.input = static_cast<int32_t>(input),
          .output = static_cast<int32_t>(base::ceil_div(unpooled, stride)),
          .taps = static_cast<int32_t>(taps),
          .stride = stride,
          .pad_before = static_cast<int32_t>(-offset)};
}

numeric::Rescale rescale_of(const NnDescriptor& job, const Chip& chip) {
  constexpr int kBits = NnDescriptor::kMultiplierBits;
  if (!chip.is_v8()) return {(1 << kBits) + job.multiplier, static_cast<int32_t>(job.shift)};
  // From a shift of 57 on, every product rounds to zero.
  constexpr int kAllBits = NnDescriptor::kExtendedMultiplierBits;
  return {(1 << kAllBits) + (job.multiplier_extension << kBits) + job.multiplier,
          static_cast<int32_t>(std::min<int64_t>(kAllBits + signed_shift(job.shift), 62))};
}

kernels::Epilogue epilogue_of(const NnDescriptor& job, const Chip& chip) {
  const numeric::Rescale rescale = rescale_of(job, chip);
  if (!rescale.is_valid()) base::reject("shift = {} is not modelled", job.shift);
  const auto zero_point = static_cast<int32_t>(job.output_zero_point);
  return {{rescale}, zero_point, job.relu != 0 ? zero_point : 0, 255};
}

kernels::PlanarConvolution geometry_of(const NnDescriptor& job, const Chip& chip) {
  if (std::min({job.kernel_columns, job.kernel_rows, job.kernel_depth, job.kernels_per_group,
                job.input_columns, job.input_rows, job.output_columns, job.output_rows,
                job.output_channels}) == 0) {
    base::reject("one of its sizes is zero");
  }
  if (job.border_value > 255) base::reject("border_value = {} is not modelled", job.border_value);
  const int32_t stride = job.pooling == NnDescriptor::kFirstPixelPooling ? 2 : 1;
  kernels::PlanarConvolution convolution{
      .window = {window_axis(job.input_rows, job.output_rows, job.kernel_rows, job.row_offset,
                             stride),
                 window_axis(job.input_columns, job.output_columns, job.kernel_columns,
                             job.column_offset, stride)},
      .input_planes = static_cast<int32_t>(job.kernel_depth),
      .input_row_stride = static_cast<size_t>(job.input_row_bytes),
      .input_plane_stride = static_cast<size_t>(job.input_row_bytes * job.input_plane_rows),
      .output_row_stride = static_cast<size_t>(job.output_row_bytes),
      .input = {ElementType::kUint8, static_cast<int32_t>(job.border_value)},
      .epilogue = epilogue_of(job, chip)};
  if (job.input_row_bytes < job.input_columns || job.input_plane_rows < job.input_rows ||
      job.output_row_bytes < pooled(job, job.output_columns)) {
    base::reject("rows or planes that overlap are not modelled");
  }
  return convolution;
}

/// From the output's address to the end of its last plane. Sorts the filters by their planes.
uint64_t output_bytes(const NnDescriptor& job, kernels::PlanarConvolution& convolution) {
  const uint64_t plane_bytes =
      (pooled(job, job.output_rows) - 1) * job.output_row_bytes + pooled(job, job.output_columns);
  std::ranges::sort(convolution.filters, {}, &kernels::PlanarFilter::output_offset);
  uint64_t end = 0;
  for (const kernels::PlanarFilter& filter : convolution.filters) {
    if (filter.output_offset < end) {
      base::reject("two kernels write to the output plane at offset {}", filter.output_offset);
    }
    end = filter.output_offset + plane_bytes;
  }
  return end;
}

/// Where a kernel just covers the rows of its input, as in the additions of version 8, each row may
/// as well be a plane. Then the rows that a filter does not read cost nothing.
void make_planes_of_rows(kernels::PlanarConvolution& convolution) {
  kernels::WindowAxis& rows = convolution.window.rows;
  if (rows.taps == 1 || rows.taps != rows.input || rows.output != 1 || rows.pad_before != 0 ||
      convolution.input_plane_stride != rows.input * convolution.input_row_stride) {
    return;
  }
  const size_t columns = convolution.window.columns.taps;
  for (kernels::PlanarFilter& filter : convolution.filters) {
    const std::vector<int32_t> planes = std::exchange(filter.planes, {});
    const std::vector<int16_t> weights = std::exchange(filter.weights, {});
    for (size_t line = 0; line < planes.size() * rows.taps; ++line) {
      const auto taps = std::span(weights).subspan(line * columns, columns);
      if (std::ranges::count(taps, 0) == std::ssize(taps)) continue;
      filter.planes.push_back(planes[line / rows.taps] * rows.taps + line % rows.taps);
      filter.weights.insert(filter.weights.end(), taps.begin(), taps.end());
    }
  }
  convolution.input_planes *= rows.taps;
  convolution.input_plane_stride = convolution.input_row_stride;
  rows = {};
}

/// Convolves into memory of its own, and keeps the largest of each 2x2 block.
class MaxPooled final : public kernels::Kernel {
 public:
  MaxPooled(kernels::PlanarConvolution convolution, kernels::Workspace& workspace)
      : rows_(convolution.window.rows.output),
        columns_(convolution.window.columns.output),
        output_row_stride_(std::exchange(convolution.output_row_stride, columns_)),
        unpooled_(convolution.filters.size() * rows_ * columns_) {
    for (kernels::PlanarFilter& filter : convolution.filters) {
      const size_t own_offset = output_offsets_.size() * rows_ * columns_;
      output_offsets_.push_back(std::exchange(filter.output_offset, own_offset));
    }
    convolve_ = kernels::make_kernel(convolution, workspace);
  }

  void run(const uint8_t* input, uint8_t* output) const override {
    convolve_->run(input, unpooled_.data());
    const uint8_t* upper = unpooled_.data();
    for (const size_t offset : output_offsets_) {
      for (size_t y = 0; y < rows_ / 2; ++y, upper += 2 * columns_) {
        const uint8_t* lower = upper + columns_;
        uint8_t* row = output + offset + y * output_row_stride_;
        for (size_t x = 0; x < columns_; x += 2)
          row[x / 2] = std::max({upper[x], upper[x + 1], lower[x], lower[x + 1]});
      }
    }
  }

 private:
  size_t rows_;
  size_t columns_;
  size_t output_row_stride_;
  base::PageBuffer unpooled_;
  std::vector<size_t> output_offsets_;
  std::unique_ptr<kernels::Kernel> convolve_;
};

}  // namespace

DecodedJob decode_job(const NnDescriptor& job, const Chip& chip,
                      const runtime::SimulatedMemory& memory, kernels::Workspace& workspace) {
  expect_features_of(chip, job);
  expect_modelled_pooling(job);
  kernels::PlanarConvolution convolution = geometry_of(job, chip);
  const uint64_t address = job.coefficient_address << NnDescriptor::kCoefficientAddressShift;
  DecodedJob decoded;
  decoded.constant_region = &memory.readable(address, 1, "the coefficient buffer");
  convolution.filters = decode_coefficients(decoded.constant_region->from(address), job, chip);

  // The kernels subtract the border value from each byte, which makes the border zero. The bias
  // puts back the difference to what the chip subtracts.
  const auto difference = static_cast<uint32_t>(job.border_value - chip.input_offset());
  for (kernels::PlanarFilter& filter : convolution.filters) {
    const uint32_t sum = std::accumulate(filter.weights.begin(), filter.weights.end(), uint32_t{0});
    filter.bias = static_cast<int32_t>(filter.bias + sum * difference);
    decoded.kernel_bytes += sizeof filter + base::bytes_of(filter.weights).size();
  }

  const uint64_t input_bytes = (job.kernel_depth - 1) * convolution.input_plane_stride +
                               (job.input_rows - 1) * job.input_row_bytes + job.input_columns;
  decoded.bind(memory,
               {static_cast<uint64_t>(job.input_address), input_bytes, job.input_ring_size,
                job.input_ring_end},
               {static_cast<uint64_t>(job.output_address), output_bytes(job, convolution),
                job.output_ring_size, job.output_ring_end});
  if (job.pooling == NnDescriptor::kMaxPooling)
    decoded.kernel_bytes += job.output_channels * job.output_rows * job.output_columns;
  make_planes_of_rows(convolution);
  decoded.kernel = job.pooling == NnDescriptor::kMaxPooling
                       ? std::make_unique<MaxPooled>(std::move(convolution), workspace)
                       : kernels::make_kernel(convolution, workspace);
  return decoded;
}

}  // namespace npuforge::vivante
