#include "plain_vivante.h"

#include <algorithm>

#include "targets/vivante/hw/commands.h"
#include "targets/vivante/sim/coefficient_decoder.h"
#include "targets/vivante/sim/tp_unit.h"

namespace npuforge::vivante {
namespace {

base::ByteSpan from(const runtime::SimulatedMemory& memory, uint64_t address) {
  return memory.readable(address, 1, "an operand").from(address);
}

uint8_t finish(const PlainVivante& npu, const NnDescriptor& job, int64_t sum) {
  const bool v8 = npu.chip->is_v8();
  const int64_t fraction =
      v8 ? job.multiplier_extension << 15 | job.multiplier : job.multiplier << 8;
  const int64_t shift = v8 ? 23 + signed_shift(job.shift) : 8 + job.shift;
  const int unused = 23 - npu.multiplier_bits;
  if (npu.sums_in_float32) sum = static_cast<int64_t>(static_cast<float>(sum));
  const int64_t product = sum * ((1 << 23) + (fraction >> unused << unused));
  const int64_t steps = (product + (int64_t{1} << (shift - 1)) - (npu.ties_up ? 0 : 1)) >> shift;
  return std::clamp<int64_t>(steps + job.output_zero_point, job.relu ? job.output_zero_point : 0,
                             255);
}

void convolve(const PlainVivante& npu, const NnDescriptor& job,
              const runtime::SimulatedMemory& memory) {
  const base::ByteView input = from(memory, job.input_address);
  const auto pixel = [&](int64_t plane, int64_t y, int64_t x) -> int64_t {
    if (y < 0 || y >= job.input_rows || x < 0 || x >= job.input_columns) return job.border_value;
    return input[(plane * job.input_plane_rows + y) * job.input_row_bytes + x];
  };
  const auto sum_at = [&](const kernels::PlanarFilter& filter, int64_t y, int64_t x) {
    int64_t sum = filter.bias;
    const int16_t* weight = filter.weights.data();
    for (const int32_t plane : filter.planes) {
      for (int64_t row = 0; row < job.kernel_rows; ++row) {
        for (int64_t column = 0; column < job.kernel_columns; ++column) {
          sum +=
              *weight++ * (pixel(plane, y + job.row_offset + row, x + job.column_offset + column) -
                           npu.chip->input_offset());
        }
      }
    }
    return sum;
  };
  const int64_t stride = job.pooling == NnDescriptor::kFirstPixelPooling ? 2 : 1;
  const base::ByteSpan output = from(memory, job.output_address);
  for (const kernels::PlanarFilter& filter : decode_coefficients(
           from(memory, job.coefficient_address << NnDescriptor::kCoefficientAddressShift), job,
           *npu.chip)) {
    for (int64_t y = 0; y < job.output_rows; y += stride) {
      for (int64_t x = 0; x < job.output_columns; x += stride) {
        output[filter.output_offset + y / stride * job.output_row_bytes + x / stride] =
            finish(npu, job, sum_at(filter, y, x));
      }
    }
  }
}

}  // namespace

void PlainVivante::operator()(base::ByteView stream, const runtime::SimulatedMemory& memory) const {
  CommandReader reader(stream);
  while (const std::optional<StateWrite> write = reader.next()) {
    const auto descriptor = [&] { return from(memory, write->value & ~kDescriptorTagMask); };
    if (write->state == State::kStartNn)
      convolve(*this, unpack<NnDescriptor>(descriptor()), memory);
    if (write->state == State::kStartTp)
      decode_job(unpack<TpDescriptor>(descriptor()), memory).run(nullptr);
  }
}

}  // namespace npuforge::vivante
