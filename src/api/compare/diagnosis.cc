#include "api/compare/diagnosis.h"

#include <fmt/core.h>

#include <optional>
#include <vector>

#include "api/compare/difference.h"

namespace npuforge::api {
namespace {

/// A pattern explains the errors if it leaves no more than this share of them.
constexpr double kUnexplainedShare = 0.1;
/// What rounding both sides can leave of a perfect fit, in steps.
constexpr double kRoundingSlack = 1.5;

/// Both sides of one value, in steps.
struct Pair {
  double expected;
  double actual;
};

/// The values of a layer, and those among them that are off by more than rounding.
class Evidence {
 public:
  Evidence(const ir::Tensor& tensor, const Values& expected, const Values& actual)
      : rails_(is_quantized(tensor) ? rails_of(tensor) : Rails{-HUGE_VAL, HUGE_VAL}),
        wrong_channels_(channels_of(tensor)),
        values_(expected.size()) {
    const double step = expected.step();
    for (size_t i = 0; i < values_; ++i) {
      const Pair pair{expected[i] / step, actual[i] / step};
      if (!is_clipped(pair.expected) && !is_clipped(pair.actual)) unclipped_.push_back(pair);
      if (error_between(expected[i], actual[i], step) <= 1) continue;
      wrong_.push_back(pair);
      wrong_channels_[i % wrong_channels_.size()] = true;
    }
  }

  std::optional<Cause> rounding() const {
    if (!wrong_.empty()) return std::nullopt;
    return Cause{Cause::Kind::kRounding,
                 "no value is off by more than one step, as when a target rounds in another way"};
  }

  std::optional<Cause> multiplier() const {
    double products = 0;
    double squares = 0;
    for (const auto& [expected, actual] : unclipped_) {
      products += expected * actual;
      squares += expected * expected;
    }
    const double gain = products / squares;
    if (!(gain > 0) || !fits(gain, 0)) return std::nullopt;
    return Cause{Cause::Kind::kMultiplier,
                 fmt::format("its values are {:.3f} times the reference's, which points to a wrong "
                             "multiplier or shift",
                             gain)};
  }

  std::optional<Cause> offset() const {
    double sum = 0;
    for (const auto& [expected, actual] : unclipped_) sum += actual - expected;
    const double mean = sum / static_cast<double>(unclipped_.size());
    if (!fits(1, mean)) return std::nullopt;
    return Cause{Cause::Kind::kOffset,
                 fmt::format("its values are {:.1f} steps {} the reference's, which points to a "
                             "wrong zero point or bias",
                             std::abs(mean), mean > 0 ? "above" : "below")};
  }

  std::optional<Cause> saturation() const {
    const auto at_an_end = [&](const Pair& pair) {
      return is_clipped(pair.expected) || is_clipped(pair.actual);
    };
    if (!explains(at_an_end)) return std::nullopt;
    return Cause{Cause::Kind::kSaturation,
                 fmt::format("it saturates, and {} of {} values differ at the ends of its range, "
                             "as when one side clamps and the other overflows; widen the output's "
                             "range",
                             wrong_.size(), values_)};
  }

  Cause unknown() const {
    std::string channels;
    constexpr int kNamedChannels = 8;
    const auto count = std::ranges::count(wrong_channels_, true);
    for (size_t i = 0; count <= kNamedChannels && i < wrong_channels_.size(); ++i) {
      if (wrong_channels_[i]) channels += fmt::format("{}{}", channels.empty() ? " (" : ", ", i);
    }
    return {Cause::Kind::kUnknown,
            fmt::format("{} of {} values, in {} of {} channels{}, are off by more than one step, "
                        "in no known pattern; suspect its weights, padding or layout",
                        wrong_.size(), values_, count, wrong_channels_.size(),
                        channels.empty() ? "" : channels + ")")};
  }

 private:
  /// A NaN counts, so that it stays out of the sums.
  bool is_clipped(double value) const { return !(value > rails_.low && value < rails_.high); }

  template <typename Predicate>
  bool explains(Predicate holds) const {
    const auto left = static_cast<double>(wrong_.size() - std::ranges::count_if(wrong_, holds));
    return left <= kUnexplainedShare * static_cast<double>(wrong_.size());
  }

  /// Whether the wrong values are `gain` times the reference's plus `offset`. Where the reference
  /// is clipped, its true value is anywhere beyond; those fit any line, so they alone prove none.
  bool fits(double gain, double offset) const {
    const double slack = kRoundingSlack * std::max(gain, 1.0);
    const auto on_the_line = [&](const Pair& pair) {
      const double predicted = std::clamp(gain * pair.expected + offset, rails_.low, rails_.high);
      const double miss = pair.actual - predicted;
      return std::abs(miss) <= slack || (pair.expected == rails_.high && miss > 0) ||
             (pair.expected == rails_.low && miss < 0);
    };
    const auto is_proof = [&](const Pair& pair) {
      return !is_clipped(pair.expected) && !is_clipped(pair.actual);
    };
    const auto misses =
        static_cast<double>(unclipped_.size() - std::ranges::count_if(unclipped_, on_the_line));
    return std::ranges::any_of(wrong_, is_proof) && explains(on_the_line) &&
           misses <= kUnexplainedShare * static_cast<double>(wrong_.size());
  }

  Rails rails_;
  std::vector<Pair> unclipped_;
  std::vector<Pair> wrong_;
  std::vector<bool> wrong_channels_;
  size_t values_;
};

}  // namespace

Cause diagnose(const ir::Tensor& tensor, const Values& expected, const Values& actual,
               std::span<const Cause> warnings) {
  // Infinities fit no pattern, and look like saturation.
  const auto overflow = std::ranges::find(warnings, Cause::Kind::kFloat16Overflow, &Cause::kind);
  for (size_t i = 0; overflow != warnings.end() && i < actual.size(); ++i) {
    if (!std::isfinite(actual[i]) && std::isfinite(expected[i])) return *overflow;
  }
  const Evidence evidence(tensor, expected, actual);
  for (const auto pattern :
       {&Evidence::rounding, &Evidence::multiplier, &Evidence::offset, &Evidence::saturation}) {
    if (std::optional<Cause> cause = (evidence.*pattern)()) return *std::move(cause);
  }
  return warnings.empty() ? evidence.unknown() : warnings.front();
}

}  // namespace npuforge::api
