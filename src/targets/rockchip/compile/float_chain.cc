#include "targets/rockchip/compile/float_chain.h"

#include <algorithm>
#include <cmath>

#include "numeric/float16.h"
#include "targets/rockchip/compile/float_operands.h"

namespace npuforge::rockchip::compile {
namespace {

constexpr int32_t kEntryFractionBits = 15;

bool all_are(std::span<const float> values, float value) {
  return std::ranges::all_of(values, [&](float other) { return other == value; });
}

}  // namespace

Cube in_handy_rows(const Cube& cube) {
  const bool is_handy = cube.width > 1 && cube.width <= cna::input_width.highest();
  return is_handy ? cube : cube.with_width(static_cast<int32_t>(cube.pixels()));
}

Chain::Chain(Schedule& schedule, const Cube& form, Source source, bool takes_a_cube)
    : schedule_(schedule), form_(form), source_(std::move(source)), takes_a_cube_(takes_a_cube) {}

Chain::Chain(Schedule& schedule, const Cube& values)
    : schedule_(schedule),
      form_(Cube::dense(values.type, values.height, values.width, values.channels)) {
  start_from(values);
}

void Chain::start_from(const Cube& values) {
  stored_ = values;
  stages_ = {};
  last_ = Slot::kNone;
  source_ = [&schedule = schedule_, values](Stages stages, const Cube& output) {
    if (stages.ew && !stages.ew->per_channel)
      stages.ew->operand = in_handy_rows(stages.ew->operand);
    schedule.add(Pass{in_handy_rows(values), in_handy_rows(output), stages});
  };
}

void Chain::add_operands(Affine& stage, std::span<const float> addends,
                         std::span<const float> factors) {
  if (addends.empty() && factors.empty()) return;
  const std::vector<uint16_t> halves = halves_of(factors);
  stage.per_channel = schedule_.add_operands(
      {.addends = base::bytes_of(addends), .multipliers = base::bytes_of(halves)});
}

Cube Chain::store() {
  if (stored_ && last_ == Slot::kNone) return *stored_;
  add_operands(stages_.bs, std::exchange(bs_addends_, {}), std::exchange(bs_factors_, {}));
  add_operands(stages_.bn, std::exchange(bn_addends_, {}), {});
  const Cube output = schedule_.allocate(form_);
  source_(stages_, output);
  start_from(output);
  return output;
}

Chain::Slot Chain::take(std::initializer_list<Slot> slots) {
  if (last_ >= std::max(slots)) store();
  return last_ = *std::ranges::upper_bound(slots, last_);
}

void Chain::add(std::span<const float> addends) {
  if (all_are(addends, 0)) return;
  const bool in_bs = take({Slot::kBsAdd, Slot::kBnAdd}) == Slot::kBsAdd;
  if (addends.size() == 1) {
    (in_bs ? stages_.bs : stages_.bn).addend = addends[0];
  } else {
    (in_bs ? bs_addends_ : bn_addends_).assign(addends.begin(), addends.end());
  }
}

void Chain::multiply(std::span<const float> factors) {
  if (all_are(factors, 1)) return;
  if (factors.size() == 1) {
    const bool in_bs = take({Slot::kBsMultiply, Slot::kBnMultiply}) == Slot::kBsMultiply;
    (in_bs ? stages_.bs : stages_.bn).multiplier = factors[0];
  } else {
    take({Slot::kBsMultiply});
    bs_factors_.assign(factors.begin(), factors.end());
  }
}

void Chain::clamp(float min, float max) {
  const bool has_max = max < numeric::kLargestFloat16;
  if (min != 0) {
    if (min > -numeric::kLargestFloat16) combine(Elementwise::Op::kMaximum, {&min, 1});
    if (has_max) combine(Elementwise::Op::kMinimum, {&max, 1});
  } else if (has_max) {
    take({Slot::kBnRelu});
    stages_.bn.relu = true;
    stages_.bn.ceiling = max;
  } else if (last_ == Slot::kEw) {
    take({Slot::kEwRelu});
    stages_.ew->relu = true;
  } else {
    take({Slot::kBnRelu});
    stages_.bn.relu = true;
  }
}

void Chain::combine(Elementwise::Op op, const Cube& operand) {
  const bool per_channel = operand.pixels() != form_.pixels();
  // Only passes are known to take an operand for each channel.
  if (!stored_ && (per_channel || !takes_a_cube_)) store();
  take({Slot::kEw});
  stages_.ew = {op, operand, per_channel};
}

void Chain::combine(Elementwise::Op op, std::span<const float> constants) {
  std::vector<float> channels(form_.channels);
  for (int32_t i = 0; i < form_.channels; ++i) channels[i] = constants[i % constants.size()];
  Cube operand = Cube::dense(form_.type, 1, 1, form_.channels);
  const std::vector<uint16_t> halves = halves_of(channels);
  operand.address = schedule_.add_constant(base::values_of<uint8_t>(base::bytes_of(halves)));
  combine(op, operand);
}

/// This is how the vendor computes a sigmoid. No entry is zero, which a board reads as garbage.
void Chain::look_up(double (*function)(double), double reach) {
  take({Slot::kBnMultiply});
  take({Slot::kTable});
  const double factor =
      numeric::from_float16(numeric::to_float16(static_cast<float>(Table::kReach / reach)));
  const auto table = std::make_shared<Table>();
  for (int32_t i = 0; i < std::ssize(table->entries); ++i) {
    const double result = function(((i << Table::kStepLog2) - Table::kReach) / factor);
    table->entries[i] = static_cast<int16_t>(
        std::clamp<int64_t>(std::lround(std::ldexp(result, kEntryFractionBits)), 1, INT16_MAX));
  }
  stages_.bn = {.addend = -0.0, .multiplier = factor};
  stages_.table = table;
  stages_.output.shift = kEntryFractionBits;
}

}  // namespace npuforge::rockchip::compile
