#include "api/calibrate/ranges.h"

#include <numeric>

namespace npuforge::calibration {
namespace {

/// Later sums average rounding errors out, but not those of clipping, which all have one sign and
/// hit the strongest features.
constexpr double kClippingWeight = 2;
/// Of an answer's range, at each end. A class that no sample shows scores higher than any that did.
constexpr float kAnswerRoom = 0.25F;
/// An end of a range is tried at these many places, each a fixed share nearer to zero.
constexpr int kPlaces = 64;
constexpr float kShrinkage = 0.96F;

/// Sets of tensors that grow by joining.
class TensorSets {
 public:
  explicit TensorSets(size_t tensors) : parents_(tensors) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  /// The same member for all of one set.
  ir::TensorId leader(ir::TensorId id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }
  void join(ir::TensorId first, ir::TensorId second) { parents_[leader(first)] = leader(second); }

 private:
  std::vector<ir::TensorId> parents_;
};

Interval least_error_range(std::span<const Histogram* const> histograms) {
  Interval whole;
  for (const Histogram* histogram : histograms) whole.include(histogram->span());
  const auto error_of = [&](Interval range) {
    double sum = 0;
    for (const Histogram* histogram : histograms)
      sum += histogram->squared_error(range, kClippingWeight);
    return sum;
  };
  Interval best = whole;
  double least = error_of(best);
  for (float Interval::*end : {&Interval::high, &Interval::low}) {
    Interval range = best;
    for (int place = 0; place < kPlaces && range.*end != 0; ++place) {
      range.*end *= kShrinkage;
      const double error = error_of(range);
      if (error > 2 * least) break;
      if (error >= least) continue;
      least = error;
      best = range;
    }
  }
  return best;
}

Interval with_room(Interval range, ir::RealRange limits) {
  const float room = kAnswerRoom * (range.high - range.low);
  Interval wider = range;
  wider.include({std::max(range.low - room, limits.min), std::min(range.high + room, limits.max)});
  return wider;
}

}  // namespace

Grid Grid::covering(Interval range) {
  // Products of two or three scales must stay normal floats.
  constexpr float kFinestScale = 1e-12F;
  if (range.low == range.high) range.high = 1;
  // Both ends of a symmetric range are ties. They must round outward, or a clamp at them would
  // stop a step short of the type's end, which not every NPU can do.
  const float levels = range.low == -range.high ? 255.01F : 255;
  const float scale = std::max((range.high - range.low) / levels, kFinestScale);
  return {scale, static_cast<int32_t>(std::lrint(-range.low / scale)) - 128};
}

ir::RealRange range_that_matters(const FloatGraph& floats, ir::TensorId id) {
  const std::optional<size_t> reader = floats.only_reader(id);
  if (!reader || floats.is_exposed(id) || floats.role(*reader) != Role::kFunction) return {};
  const auto* elementwise = floats.node(*reader).as<ir::Elementwise>();
  if (!elementwise) return {};
  // Past these, each function is within 0.0005 of its limit.
  switch (elementwise->function) {
    case ir::Function::kHardSwish:
      return {.min = -3};
    case ir::Function::kGelu:
    case ir::Function::kGeluByTanh:
      return {.min = -4};
    case ir::Function::kSwish:
      return {.min = -10};
    case ir::Function::kLogistic:
      return {-8, 8};
    case ir::Function::kTanh:
      return {-4.5F, 4.5F};
    default:
      return {};
  }
}

Grids choose_grids(const FloatGraph& floats, const Plan& plan,
                   std::span<const Histogram> histograms) {
  TensorSets sets(floats.graph().tensors.size());
  for (size_t index = 0; index < floats.size(); ++index) {
    if (!plan.is_int8(index) || floats.role(index) != Role::kMove) continue;
    for (const ir::TensorId id : floats.operands(index)) sets.join(id, floats.result(index));
  }
  std::map<ir::TensorId, std::vector<const Histogram*>> members;
  std::map<ir::TensorId, Interval> answers;
  for (const ir::TensorId id : floats.activations()) {
    if (!plan.is_rounded(id)) continue;
    members[sets.leader(id)].push_back(&histograms[id]);
    if (floats.is_exposed(id) && plan.is_made_in_int8(id)) {
      const size_t maker = *floats.maker(id);
      if (floats.role(maker) == Role::kMove) continue;
      answers[sets.leader(id)].include(
          with_room(histograms[id].span(), clamp_of(floats.node(maker))));
    }
  }
  Grids grids;
  for (const auto& [leader, its_histograms] : members) {
    Interval range = least_error_range(its_histograms);
    if (answers.contains(leader)) range.include(answers[leader]);
    grids[leader] = Grid::covering(range);
  }
  for (const ir::TensorId id : floats.activations()) {
    if (plan.is_rounded(id)) grids[id] = grids.at(sets.leader(id));
  }
  return grids;
}

}  // namespace npuforge::calibration
