#include "targets/rockchip/compile/int8_arithmetic.h"

#include <algorithm>
#include <cmath>

#include "targets/rockchip/hw/rounding.h"

namespace npuforge::rockchip::compile {
namespace {

constexpr int kScaleBits = 15;
/// Beyond it every 32-bit value becomes zero.
constexpr int kMostShift = 47;

int32_t convert(const OutputConverter& output, int64_t value) {
  return static_cast<int32_t>(std::clamp<int64_t>(
      round_shift(value * output.scale, output.shift) + output.offset, INT8_MIN, INT8_MAX));
}

}  // namespace

void Response::add_stages(int32_t origin, Stages& stages) const {
  // Differences of two int8 then span the table, and results fill its 16 bits.
  constexpr int32_t kEntriesPerValue = 2;
  constexpr int kFractionBits = 7;
  auto table = std::make_shared<Table>();
  for (int32_t index = 0; index < std::ssize(table->entries); ++index) {
    const auto near = [&](int32_t entry) {
      return (*this)(std::clamp(
          entry / kEntriesPerValue - Table::kIntervals / kEntriesPerValue + origin, -128, 127));
    };
    table->entries[index] =
        static_cast<int16_t>((near(index) + near(index + 1)) * (1 << kFractionBits) / 2);
  }
  stages.bn = {.addend = 0, .multiplier = kEntriesPerValue << Table::kStepLog2};
  stages.table = std::move(table);
  stages.output = {1, kFractionBits};
}

OutputConverter converter_for(double factor, int32_t offset) {
  if (factor <= 0) return {0, 0, offset};
  const int shift = std::min(kScaleBits - 1 - std::ilogb(factor), kMostShift);
  const auto scale = static_cast<int32_t>(std::lround(std::ldexp(factor, shift)));
  if (scale > INT16_MAX) return {scale / 2, shift - 1, offset};
  return {scale, shift, offset};
}

int32_t Scaling::operator()(int32_t value) const { return convert(output, value - zero); }

Binary::Binary(bool multiplies, const std::array<Operand, 2>& operands, int32_t output_zero,
               Clamp clamp)
    : multiplies_(multiplies),
      zeros_{operands[0].zero, operands[1].zero},
      output_(converter_for(operands[0].factor, output_zero)),
      clamp_(clamp),
      relu_(clamp.lowest == output_zero && output_zero != INT8_MIN) {
  if (multiplies) return;
  // No stage rounds but the last, so it does not matter which operand takes which way.
  const double larger = std::max(std::abs(operands[0].factor), std::abs(operands[1].factor));
  output_ = {1, converter_for(larger, 0).shift, output_zero};
  for (const size_t i : {0, 1}) {
    const double exact = std::ldexp(operands[i].factor, output_.shift);
    multipliers_[i] = static_cast<int32_t>(std::lround(exact));
    worst_error_ += std::ldexp(255 * std::abs(exact - multipliers_[i]), -output_.shift);
  }
}

void Binary::add_stages(size_t main, int32_t origin, const Cube& other, Stages& stages) const {
  stages.bn = {.addend = (origin - zeros_[main]) * multipliers_[main],
               .multiplier = multipliers_[main]};
  stages.ew = {.op = multiplies_ ? Elementwise::Op::kMultiply : Elementwise::Op::kAdd,
               .operand = other,
               .offset = -zeros_[1 - main],
               .scale = multipliers_[1 - main],
               .relu = relu_};
  stages.output = output_;
}

Stages Binary::stages(size_t main, const Cube& other) const {
  Stages stages{.bs = {.addend = -zeros_[main], .multiplier = multipliers_[main]}};
  add_stages(main, 0, other, stages);
  stages.bn = {};
  return stages;
}

int32_t Binary::operator()(int32_t first, int32_t second) const {
  const int32_t a = (first - zeros_[0]) * multipliers_[0];
  const int32_t b = (second - zeros_[1]) * multipliers_[1];
  return std::clamp(convert(output_, multiplies_ ? a * b : a + b), clamp_.lowest, clamp_.highest);
}

}  // namespace npuforge::rockchip::compile
