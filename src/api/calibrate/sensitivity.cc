#include "api/calibrate/sensitivity.h"

#include <fmt/core.h>

#include "api/calibrate/cost.h"
#include "ir/weighted_layer.h"

namespace npuforge::calibration {
namespace {

/// Large models get fewer samples, so that the search takes about as many multiply-adds as this.
constexpr double kEffort = 2e11;
constexpr size_t kMostSamples = 4;

constexpr double kLeastInt8Share = 0.25;
/// What a float tensor's conversions cost, in the unit of `savings`.
constexpr double kConversionShare = 0.01;

/// A move only hands on values that are rounded already.
std::vector<ir::TensorId> sources_of_error(const FloatGraph& floats, const Plan& plan) {
  std::vector<ir::TensorId> ids = floats.activations();
  std::erase_if(ids, [&](ir::TensorId id) {
    return !plan.is_rounded(id) ||
           (plan.is_made_in_int8(id) && floats.role(*floats.maker(id)) == Role::kMove);
  });
  return ids;
}

size_t affordable_samples(const FloatGraph& floats, size_t tensors) {
  double each = 1;
  for (size_t index = 0; index < floats.size(); ++index)
    each += static_cast<double>(tensors * ir::multiply_adds(floats.node(index))) / 2;
  return static_cast<size_t>(std::clamp<double>(kEffort / each, 1, kMostSamples));
}

/// Runs what follows from `id` being rounded. As in the int8 graph, the float readers of what is
/// made in float get its exact values.
void run_with_rounding(const FloatGraph& floats, const Plan& plan, ir::TensorId id, Grid grid,
                       Probe& probe) {
  const std::span<float> values = probe.floats(id);
  const std::vector<float> exact(values.begin(), values.end());
  std::vector<float> rounded(values.size());
  std::ranges::transform(exact, rounded.begin(), [&](float value) { return grid.rounded(value); });
  const std::optional<size_t> maker = floats.maker(id);
  for (size_t index = maker ? *maker + 1 : 0; index < floats.size(); ++index) {
    if (std::ranges::count(floats.readers(id), index) != 0) {
      const bool reads_int8 = plan.is_made_in_int8(id) || plan.is_int8(index);
      std::ranges::copy(reads_int8 ? rounded : exact, values.begin());
    }
    probe.run_operator(index);
  }
  std::ranges::copy(plan.is_made_in_int8(id) ? rounded : exact, values.begin());
}

/// The share of the multiply-adds that is int8, plus that of the weights.
double savings(const FloatGraph& floats, const Plan& plan) {
  double all = 0;
  double in_int8 = 0;
  for (size_t index = 0; index < floats.size(); ++index) {
    if (floats.role(index) != Role::kLayer) continue;
    const auto weights = static_cast<double>(floats.node(index).input(1).elements());
    all += weights;
    if (plan.is_int8(index)) in_int8 += weights;
  }
  return plan.int8_share() + in_int8 / all;
}

double harm_left(const Plan& plan, const Harms& harms) {
  double sum = 0;
  for (const auto& [id, harm] : harms) sum += plan.is_rounded(id) ? harm : 0;
  return sum;
}

}  // namespace

Harms measure_harms(const FloatGraph& floats, const Plan& plan, const Grids& grids, Probe& probe,
                    const Samples& samples, const CalibrationOptions& options) {
  const std::vector<ir::TensorId> ids = sources_of_error(floats, plan);
  const std::vector<ir::TensorId>& answers = floats.answers();
  const size_t count = std::min(samples.count, affordable_samples(floats, ids.size()));
  std::vector<std::vector<ErrorSums>> sums(ids.size(), std::vector<ErrorSums>(answers.size()));
  Stage stage(options, "sensitivity", count * ids.size());
  for (size_t pick = 0; pick < count; ++pick) {
    probe.run(samples.read(pick * samples.count / count));
    std::vector<std::vector<float>> exact;
    for (const ir::TensorId answer : answers) exact.push_back(probe.real_values(answer));
    // From last to first, so that each trial starts from values that no other has touched.
    for (size_t i = ids.size(); i-- > 0;) {
      run_with_rounding(floats, plan, ids[i], grids.at(ids[i]), probe);
      for (size_t k = 0; k < answers.size(); ++k)
        sums[i][k].add(exact[k], probe.floats(answers[k]));
      stage.advance();
    }
  }
  Harms harms;
  for (size_t i = 0; i < ids.size(); ++i) {
    for (const ErrorSums& answer : sums[i])
      harms[ids[i]] += answer.noise() / static_cast<double>(answers.size());
  }
  return harms;
}

bool bar_harmful(const FloatGraph& floats, const Harms& harms, double kept_share, Bars& bars) {
  const size_t barred = bars.size();
  Plan plan(floats, bars);
  const double goal = kept_share * harm_left(plan, harms);
  while (harm_left(plan, harms) > goal) {
    const double left = harm_left(plan, harms);
    const double saved = savings(floats, plan);
    std::optional<ir::TensorId> best;
    double best_yield = 0;
    for (const auto& [id, harm] : harms) {
      if (!plan.is_rounded(id)) continue;
      bars[id] = "on trial";
      const Plan trial(floats, bars);
      bars.erase(id);
      const double yield =
          (left - harm_left(trial, harms)) / (saved - savings(floats, trial) + kConversionShare);
      if (yield <= best_yield || trial.int8_share() < kLeastInt8Share) continue;
      best = id;
      best_yield = yield;
    }
    if (!best) break;
    bars[*best] = "on trial";
    plan = Plan(floats, bars);
    bars[*best] = fmt::format("it is sensitive: int8 here would put the answers off by {:.1f}%",
                              100 * std::sqrt(left - harm_left(plan, harms)));
  }
  return bars.size() > barred;
}

}  // namespace npuforge::calibration
