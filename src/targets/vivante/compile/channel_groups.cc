#include "targets/vivante/compile/channel_groups.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>

namespace npuforge::vivante {
namespace {

/// Two numbers less than n apart are at most n apart once each is rounded. The margin covers the
/// bits that version 7 cuts off the multipliers of two jobs.
constexpr double kBudget = kMaxGroupedError - 0.03;

/// How far apart the factors of one group may be. The first is so little that it needs no last job,
/// and the second always keeps to the budget.
constexpr std::array kSpreads{1.005, 1.25, 1.5, 1.75, 2.0, 2.2, 2.4, 2.6, 2.7, 2.8};

/// With a factor in this range, a bias alone can make any output.
constexpr double kLeastBiasFactor = 0x1p-22;
constexpr double kMostBiasFactor = 1;

/// The extremes of a sum of products, over all inputs.
struct Extremes {
  double low = 0;
  double high = 0;

  void add(double weight, int input_zero_point) {
    const double below = -weight * input_zero_point;
    const double above = weight * (255 - input_zero_point);
    low += std::min(below, above);
    high += std::max(below, above);
  }
  double magnitude() const { return std::max(-low, high); }
};

class Grouper {
 public:
  Grouper(std::span<const double> factors, const NnJob& job, KernelBank& bank)
      : factors_(factors), job_(job), bank_(bank), constants_(factors.size()) {
    for (size_t channel = 0; channel < factors.size(); ++channel) {
      constants_[channel] = constant_of(channel);
      if (!constants_[channel]) live_.push_back(channel);
    }
    std::ranges::stable_sort(live_, std::greater(), [&](size_t c) { return factors_[c]; });
  }

  ChannelGroups run() && {
    ChannelGroups best;
    // The widest first, so that a narrow spread is given up long before its hundreds of groups.
    for (size_t i = kSpreads.size(); i-- > 0;) {
      const size_t most_jobs = best.factors.empty() ? SIZE_MAX : best.jobs();
      std::optional<ChannelGroups> groups = cover(kSpreads[i], i != 0, most_jobs);
      if (groups && keeps_to_the_budget(*groups)) best = std::move(*groups);
    }
    for (size_t channel = 0; channel < factors_.size(); ++channel)
      rewrite(channel, best.factors[best.group_of[channel]]);
    return best;
  }

 private:
  std::span<uint8_t> weights_of(size_t channel) const {
    const size_t size = bank_.weights.size() / factors_.size();
    return std::span(bank_.weights).subspan(channel * size, size);
  }

  /// The result of a channel that no input moves by a step: it is dead, or always saturated.
  std::optional<double> constant_of(size_t channel) const {
    const double bias = bank_.kernels[channel].bias;
    Extremes sum{bias, bias};
    for (const uint8_t weight : weights_of(channel))
      sum.add(weight - job_.weight_zero_point, job_.input_zero_point);
    const auto result = [&](double value) {
      return std::clamp<double>(value * factors_[channel], job_.relu ? 0 : -job_.output_zero_point,
                                255 - job_.output_zero_point);
    };
    if (result(sum.high) - result(sum.low) >= 1) return std::nullopt;
    return result(std::midpoint(sum.low, sum.high));
  }

  /// What TFLite's first rounding may add to the distance from the reference.
  double budget_of(size_t channel) const { return kBudget - std::min(factors_[channel], 0.25); }

  bool survives_rounding_to(double factor, size_t channel) const {
    const double ratio = factors_[channel] / factor;
    const auto error = [&](double value) {
      return (std::round(value * ratio) - value * ratio) * factor;
    };
    const double of_bias = error(bank_.kernels[channel].bias);
    Extremes sum{of_bias, of_bias};
    return std::ranges::all_of(weights_of(channel), [&](uint8_t weight) {
      sum.add(error(weight - job_.weight_zero_point), job_.input_zero_point);
      return sum.magnitude() < budget_of(channel);
    });
  }

  /// From the largest factor down, each group reaches as far as it may. Nothing if that takes
  /// more than `most_jobs`.
  std::optional<ChannelGroups> cover(double spread, bool with_gains, size_t most_jobs) const {
    ChannelGroups groups{.group_of = std::vector<int32_t>(factors_.size())};
    double largest_ratio = 1;
    for (std::vector<size_t> left = live_; !left.empty();) {
      if (groups.jobs() == most_jobs) return std::nullopt;
      const double top = factors_[left[0]];
      const auto end = std::ranges::partition_point(
          left, [&](size_t channel) { return factors_[channel] * spread >= top; });
      const double least = factors_[end[-1]];
      auto factor = static_cast<float>(least);
      if (factor > least) factor = std::nextafter(factor, 0.0F);
      largest_ratio = std::max(largest_ratio, top / factor);
      std::erase_if(left, [&](size_t channel) {
        groups.group_of[channel] = static_cast<int32_t>(groups.factors.size());
        return factors_[channel] >= factor || survives_rounding_to(factor, channel);
      });
      groups.factors.push_back(factor);
    }
    place_constants(groups);
    if (with_gains) choose_gains(largest_ratio, groups);
    if (groups.jobs() > most_jobs) return std::nullopt;
    return groups;
  }

  void place_constants(ChannelGroups& groups) const {
    if (live_.size() == factors_.size()) return;
    const auto home = std::ranges::find_if(groups.factors, [](float factor) {
      return factor >= kLeastBiasFactor && factor <= kMostBiasFactor;
    });
    const auto group = static_cast<int32_t>(home - groups.factors.begin());
    if (home == groups.factors.end()) groups.factors.push_back(kMostBiasFactor);
    for (size_t channel = 0; channel < factors_.size(); ++channel) {
      if (constants_[channel]) groups.group_of[channel] = group;
    }
  }

  /// By how much a channel comes out of its group's job too small.
  double ratio_of(size_t channel, const ChannelGroups& groups) const {
    if (constants_[channel]) return 1;
    return std::max(factors_[channel] / groups.factors[groups.group_of[channel]], 1.0);
  }

  void choose_gains(double largest_ratio, ChannelGroups& groups) const {
    // An odd divisor makes no ties, whose direction on the chip nobody knows.
    groups.unit = (static_cast<int>(255 / largest_ratio) - 1) | 1;
    for (size_t channel = 0; channel < factors_.size(); ++channel)
      groups.gains.push_back(std::lround(ratio_of(channel, groups) * groups.unit));
  }

  /// A wrong gain does most harm at the end of the output's range; beyond it both sides saturate.
  bool keeps_to_the_budget(const ChannelGroups& groups) const {
    const int reach =
        std::max(255 - job_.output_zero_point, job_.relu ? 0 : job_.output_zero_point);
    return std::ranges::all_of(live_, [&](size_t channel) {
      const bool has_gain = !groups.gains.empty();
      const double gain = has_gain ? 1.0 * groups.gains[channel] / groups.unit : 1;
      const double error =
          (has_gain ? gain / 2 : 0) + std::abs(gain / ratio_of(channel, groups) - 1) * (reach + 1);
      return error < budget_of(channel);
    });
  }

  void rewrite(size_t channel, double factor) {
    const std::optional<double>& constant = constants_[channel];
    const double ratio = constant ? 0 : factors_[channel] / factor;
    if (ratio >= 1) return;
    const int zero = job_.weight_zero_point;
    for (uint8_t& weight : weights_of(channel))
      weight = zero + std::lround((weight - zero) * ratio);
    int32_t& bias = bank_.kernels[channel].bias;
    bias = static_cast<int32_t>(std::lround(constant ? *constant / factor : bias * ratio));
  }

  std::span<const double> factors_;
  const NnJob& job_;
  KernelBank& bank_;
  std::vector<std::optional<double>> constants_;
  std::vector<size_t> live_;  ///< the other channels, the largest factor first
};

}  // namespace

bool has_channel_scales(const ir::Node& layer) {
  const auto [least, most] = std::ranges::minmax(layer.input(1).quantization.scales);
  return least != most;
}

std::vector<double> channel_factors(const ir::Node& layer) {
  const std::vector<numeric::Rescale>& rescales = ir::epilogue_of(layer.op().operation)->rescales;
  std::vector<double> factors(layer.output().shape.back());
  for (size_t channel = 0; channel < factors.size(); ++channel)
    factors[channel] = rescales[channel % rescales.size()].factor();
  return factors;
}

ChannelGroups group_channels(std::span<const double> factors, const NnJob& job, KernelBank& bank) {
  return Grouper(factors, job, bank).run();
}

}  // namespace npuforge::vivante
