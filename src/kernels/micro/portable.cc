// The micro-kernels in plain C++. Inner loops have fixed lengths, which compilers vectorise.
#include <algorithm>
#include <cstring>

#include "kernels/micro/micro_kernels.h"
#include "kernels/micro/pieces.h"

namespace npuforge::kernels {
namespace {

int16_t decode(uint8_t byte, Decoding decoding) {
  return static_cast<int16_t>((byte ^ decoding.flip) - decoding.offset);
}

uint32_t pair_product(const int16_t* first, const int16_t* second) {
  return static_cast<uint32_t>(first[0] * second[0]) + static_cast<uint32_t>(first[1] * second[1]);
}

void widen(ByteRows bytes, Extent extent, Decoding decoding, int16_t* values, size_t stride) {
  for_each_piece(extent, [=]<size_t kSize>(size_t row, size_t column) {
    const uint8_t* from = bytes.data + row * bytes.stride + column;
    int16_t piece[kSize];
    for (size_t i = 0; i < kSize; ++i) piece[i] = decode(from[i], decoding);
    std::memcpy(values + row * stride + column, piece, sizeof piece);
  });
}

void interleave(ByteRows first, ByteRows second, Extent extent, Decoding decoding, int16_t* pairs,
                size_t stride) {
  for_each_piece(extent, [=]<size_t kSize>(size_t row, size_t column) {
    int16_t piece[2 * kSize];
    for (size_t i = 0; i < kSize; ++i) {
      piece[2 * i] = decode(first.data[row * first.stride + column + i], decoding);
      piece[2 * i + 1] = decode(second.data[row * second.stride + column + i], decoding);
    }
    std::memcpy(pairs + row * stride + 2 * column, piece, sizeof piece);
  });
}

void multiply(const MatrixProduct& product) {
  for (size_t column = 0; column < product.extent.columns; column += kLanes) {
    const size_t within = column % kPanelColumns;
    const int16_t* right = product.right + 2 * ((column - within) * product.depth_pairs + within);
    for (size_t row = 0; row < product.extent.rows; ++row) {
      const int16_t* left = product.left + row * product.left_stride;
      uint32_t sums[kLanes];
      for (size_t lane = 0; lane < kLanes; ++lane) {
        sums[lane] =
            product.row_biases ? product.row_biases[row] : product.column_biases[column + lane];
      }
      for (size_t pair = 0; pair < product.depth_pairs; ++pair) {
        for (size_t lane = 0; lane < kLanes; ++lane) {
          sums[lane] += pair_product(left + 2 * pair, right + 2 * (pair * kPanelColumns + lane));
        }
      }
      std::memcpy(product.sums + row * product.sums_stride + column, sums, sizeof sums);
    }
  }
}

void dot(const MatrixProduct& product) {
  for (size_t row = 0; row < product.extent.rows; ++row) {
    const int16_t* left = product.left + row * product.left_stride;
    uint32_t sum = product.row_biases[row];
    for (size_t pair = 0; pair < product.depth_pairs; ++pair) {
      sum += pair_product(left + 2 * pair, product.right + 2 * pair);
    }
    product.sums[row * product.sums_stride] = static_cast<int32_t>(sum);
  }
}

template <bool kPerLane>
void stencil_group(const Stencil& stencil, const int16_t* source, int32_t* output) {
  uint32_t sums[kLanes];
  for (size_t lane = 0; lane < kLanes; ++lane) sums[lane] = stencil.biases[kPerLane ? lane : 0];
  for (size_t term = 0; term < stencil.terms; ++term) {
    const int16_t* pairs = source + stencil.offsets[term];
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const size_t weight = kPerLane ? term * kLanes + lane : term;
      sums[lane] += pair_product(pairs + 2 * lane, stencil.weights + 2 * weight);
    }
  }
  std::memcpy(output, sums, sizeof sums);
}

void stencil(const Stencil& job) {
  const auto sum_group = job.per_lane ? stencil_group<true> : stencil_group<false>;
  for (size_t row = 0; row < job.extent.rows; ++row) {
    for (size_t group = 0; group < job.extent.columns; ++group) {
      sum_group(job, job.source + row * job.source_stride + group * job.source_step,
                job.sums + row * job.sums_stride + group * job.sums_step);
    }
  }
}

void add_rows(ByteRows bytes, Extent extent, uint8_t flip, int32_t* sums) {
  for (size_t row = 0; row < extent.rows; ++row) {
    for (size_t column = 0; column < extent.columns; ++column) {
      sums[column] += bytes.data[row * bytes.stride + column] ^ flip;
    }
  }
}

int64_t scale(const ScaleGroup& group, size_t lane, ScaleForm form, int32_t sum) {
  if (form == ScaleForm::kGeneral) {
    const int32_t limit = group.limits[lane];
    sum = std::clamp(sum << group.wrap_shifts[lane], ~limit, limit) << group.raises[lane];
  }
  const int64_t product =
      int64_t{sum} * group.multipliers[lane] + group.addends[lane % 2][lane / 2];
  return (product - static_cast<uint32_t>(sum & group.sign_masks[lane])) >>
         (32 + group.shifts[lane]);
}

void requantize(const Requantization& requantization, const SumBlock& block) {
  const auto [form, axis, scales, offset, range, lowest] = requantization;
  const size_t channel_step = axis == ScaleAxis::kColumn ? 1 : 0;
  for (size_t row = 0; row < block.extent.rows; ++row) {
    const int32_t* sums = block.sums + row * block.sums_stride;
    uint8_t* output = block.output + (block.output_offsets ? block.output_offsets[row]
                                                           : row * block.output_stride);
    size_t channel = axis == ScaleAxis::kNone ? 0 : block.first_channel;
    if (axis == ScaleAxis::kRow) channel += row;
    for (size_t column = 0; column < block.extent.columns; ++column, channel += channel_step) {
      const int64_t value = scale(scales[channel / kLanes], channel % kLanes, form, sums[column]);
      output[column] = static_cast<uint8_t>(lowest + std::clamp<int64_t>(value + offset, 0, range));
    }
  }
}

}  // namespace

const MicroKernels kPortableMicroKernels{widen,   interleave, multiply, dot,
                                         stencil, nullptr,    add_rows, requantize};

}  // namespace npuforge::kernels
