#include "targets/rockchip/sim/stages.h"

#include <cmath>

#include "targets/rockchip/sim/elements.h"

namespace npuforge::rockchip {
namespace {

using Op = Stage::Op;
constexpr int32_t kLastInterval = kLutEntries - 2;

/// Saturation between stages is a guess, taken from NVDLA.
[[gnu::always_inline]] inline int32_t combine(const Stage& stage, Op op, int32_t value,
                                              int32_t stored) {
  const int64_t operand = saturate<int32_t>(stage.converter(stored));
  if (op == Op::kMaximum) return std::max<int64_t>(value, operand);
  if (op == Op::kMinimum) return std::min<int64_t>(value, operand);
  if (op == Op::kAdd) return saturate<int32_t>(value + operand);
  if (op == Op::kSubtract) return saturate<int32_t>(value - operand);
  if (stage.only_negative && value >= 0) return value;
  const int64_t product = value * operand;
  return saturate<int32_t>(
      round_shift(product, product < 0 ? stage.negative_shift : stage.shift, stage.ties_up));
}

/// With the operation and the length fixed, and nothing aliased, the inner loop is vectorised.
template <Op kOp>
void combine_integers(const Stage& stage, const int32_t* __restrict operands, size_t operand_step,
                      size_t pixels, int32_t* __restrict values) {
  for (; pixels != 0; --pixels, values += kSlabChannels, operands += operand_step) {
#pragma GCC unroll 4
    for (size_t lane = 0; lane < kSlabChannels; ++lane)
      values[lane] = combine(stage, kOp, values[lane], operands[lane]);
  }
}

void combine_block(const kernels::FloatKernels& /*micro*/, const Stage& stage,
                   const int32_t* operands, size_t operand_step, size_t pixels, int32_t* values) {
  static constexpr std::array kByOp{
      combine_integers<Op::kMaximum>,  combine_integers<Op::kMinimum>,
      combine_integers<Op::kAdd>,      combine_integers<Op::kDivide>,
      combine_integers<Op::kSubtract>, combine_integers<Op::kMultiply>};
  kByOp[static_cast<size_t>(stage.op)](stage, operands, operand_step, pixels, values);
}

void combine_block(const kernels::FloatKernels& micro, const Stage& stage, const float* operands,
                   size_t operand_step, size_t pixels, float* values) {
  using Operation = kernels::FloatCombination::Operation;
  static_assert(static_cast<int>(Op::kMultiply) == static_cast<int>(Operation::kMultiply));
  if (!stage.only_negative)
    return micro.combine(
        {static_cast<Operation>(stage.op), pixels, operands, operand_step, values});
  for (; pixels != 0; --pixels, values += kSlabChannels, operands += operand_step) {
    for (size_t lane = 0; lane < kSlabChannels; ++lane)
      values[lane] *= values[lane] < 0 ? operands[lane] : 1;
  }
}

}  // namespace

double Operand::of_channel(size_t channel) const {
  const size_t within = channel % kBlockChannels;
  if (kind == Kind::kImmediate) return registers[within];
  return load_element(type,
                      values + channel / kBlockChannels * block_pitch + within * bytes_of(type));
}

bool Operand::is_uniform() const {
  return kind == Kind::kImmediate &&
         std::ranges::all_of(registers, [&](double value) { return value == registers[0]; });
}

/// The bits that the chip keeps while it interpolates are a guess.
int32_t LookupTable::operator()(int32_t value) const {
  const size_t which = value < halves[1].start ? 0 : 1;
  const Half& half = halves[which];
  const int64_t inside = std::clamp(value, half.start, half.end);
  const int64_t index = std::min<int64_t>((inside - half.start) >> half.step_log2, kLastInterval);
  const int64_t fraction = inside - half.start - (index << half.step_log2);
  const int16_t* pair = &entries[which][index];
  const Slope& slope = value < half.start ? half.below : half.above;
  return saturate<int32_t>(pair[0] + round_shift((pair[1] - pair[0]) * fraction, half.step_log2) +
                           round_shift((value - inside) * slope.scale, slope.shift));
}

/// That the fraction of a float counts, and what NaN looks up, are guesses.
kernels::Interpolation LookupTable::for_floats() const {
  const auto side = [](int32_t end, int step_log2, Slope slope) {
    return kernels::Interpolation::Side{static_cast<float>(end), std::ldexp(1.0F, -step_log2),
                                        std::ldexp(static_cast<float>(slope.scale), -slope.shift)};
  };
  return {static_cast<float>(halves[1].start),
          side(halves[0].start, halves[0].step_log2, halves[0].below),
          side(halves[1].end, halves[1].step_log2, halves[1].above), kLutEntries - 1,
          entries[0].data()};
}

int32_t apply_stage(const Pointwise& pointwise, const Stage& stage, int32_t value,
                    int32_t operand) {
  return stage.op == Op::kLookUp ? (*pointwise.table)(value)
                                 : combine(stage, stage.op, value, operand);
}

template <typename Value>
void apply_stages(const kernels::FloatKernels& micro, const Pointwise& pointwise, size_t slab,
                  size_t pixels, const Value* operands, Value* values) {
  const size_t first = slab * kSlabChannels;
  for (const Stage& stage : pointwise.stages) {
    if (stage.op == Op::kLookUp) {
      const LookupTable& table = *pointwise.table;
      if constexpr (std::is_same_v<Value, float>) {
        micro.interpolate(table.for_floats(), pixels, values);
      } else {
        for (size_t i = 0; i < pixels * kSlabChannels; ++i) values[i] = table(values[i]);
      }
    } else if (stage.operand.kind == Operand::Kind::kPerPixel) {
      combine_block(micro, stage, operands, kSlabChannels, pixels, values);
    } else {
      Value lanes[kSlabChannels] = {};
      for (size_t lane = 0; lane < kSlabChannels && first + lane < pointwise.channels; ++lane)
        lanes[lane] = static_cast<Value>(stage.operand.of_channel(first + lane));
      combine_block(micro, stage, lanes, 0, pixels, values);
    }
  }
}

template void apply_stages(const kernels::FloatKernels&, const Pointwise&, size_t, size_t,
                           const int32_t*, int32_t*);
template void apply_stages(const kernels::FloatKernels&, const Pointwise&, size_t, size_t,
                           const float*, float*);

}  // namespace npuforge::rockchip
