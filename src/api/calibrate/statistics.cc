#include "api/calibrate/statistics.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace npuforge::calibration {
namespace {

constexpr size_t kBins = 2048;

/// Between the two groups of a mixture. Magnitudes that merely trail off are no mixture.
constexpr float kLeastGap = 4;
/// Fewer values may be small by chance, and so may a lesser share of the indices.
constexpr uint64_t kLeastValuesOfIndex = 8;
constexpr double kLeastSmallShare = 0.05;

/// The largest of the small magnitudes, if they form two groups.
std::optional<float> small_group(std::vector<float> magnitudes) {
  std::erase(magnitudes, 0.0F);
  std::ranges::sort(magnitudes, std::greater());
  const auto count = static_cast<double>(magnitudes.size());
  for (size_t i = 1; static_cast<double>(i) <= count * (1 - kLeastSmallShare); ++i) {
    if (magnitudes[i] * kMixedRatio <= magnitudes[0] &&
        magnitudes[i] * kLeastGap <= magnitudes[i - 1]) {
      return magnitudes[i];
    }
  }
  return std::nullopt;
}

}  // namespace

Extremes::Extremes(const ir::Shape& shape, bool of_all_axes)
    : sums_(shape.empty() ? 1 : shape.back()) {
  size_t stride = ir::element_count(shape);
  for (size_t axis = 0; of_all_axes && axis < shape.size(); ++axis) {
    stride /= shape[axis];
    if (shape[axis] > 1) axes_.push_back({stride, std::vector<float>(shape[axis])});
  }
}

void Extremes::add(std::span<const float> values) {
  count_ += values.size();
  const size_t channels = sums_.size();
  Interval whole = whole_;
  for (size_t row = 0; row < values.size(); row += channels) {
    for (size_t channel = 0; channel < channels; ++channel) {
      const float value = values[row + channel];
      whole.include({value, value});
      sums_[channel] += value;
    }
  }
  whole_ = whole;
  for (Axis& axis : axes_) {
    for (const float* value = values.data(); value != values.data() + values.size();) {
      for (float& magnitude : axis.magnitudes) {
        for (size_t i = 0; i < axis.stride; ++i)
          magnitude = std::max(magnitude, std::abs(*value++));
      }
    }
  }
}

bool Extremes::is_finite() const {
  // Masks hold the lowest float in place of minus infinity; a range of such values overflows.
  constexpr float kLargest = 1e30F;
  return std::ranges::all_of(sums_, [](double sum) { return std::isfinite(sum); }) &&
         whole().magnitude() < kLargest;
}

std::vector<float> Extremes::means() const {
  const double rows = static_cast<double>(count_) / static_cast<double>(sums_.size());
  std::vector<float> means(sums_.size());
  std::ranges::transform(sums_, means.begin(), [&](double sum) { return sum / rows; });
  return means;
}

std::optional<Mixture> Extremes::mixture() const {
  if (!is_finite()) return std::nullopt;
  for (const auto& [stride, magnitudes] : axes_) {
    if (count_ < kLeastValuesOfIndex * magnitudes.size()) continue;
    const std::optional<float> small = small_group(magnitudes);
    if (!small) continue;
    Mixture mixture{stride, {}, *small, std::ranges::max(magnitudes)};
    for (const float magnitude : magnitudes) mixture.is_small.push_back(magnitude <= *small);
    return mixture;
  }
  return std::nullopt;
}

Histogram::Histogram(Interval span) : span_(span), counts_(kBins) {}

void Histogram::add(std::span<const float> values) {
  const float per_unit = kBins / (span_.high - span_.low);
  for (const float value : values) {
    const float place = (value - span_.low) * per_unit;
    // In this order of operands a NaN becomes 0.
    const auto bin = static_cast<int32_t>(std::min(std::max(0.0F, place), float{kBins - 1}));
    counts_[bin] += value != 0 ? 1 : 0;
  }
}

double Histogram::squared_error(Interval range, double clipping_weight) const {
  const double step = (double{range.high} - range.low) / 255;
  const double width = (double{span_.high} - span_.low) / kBins;
  double sum = 0;
  for (size_t bin = 0; bin < counts_.size(); ++bin) {
    const double value = span_.low + (static_cast<double>(bin) + 0.5) * width;
    const double excess = std::max({range.low - value, value - range.high, 0.0});
    // A value that rounds to zero is off by no more than itself.
    const double rounding = std::min(step * step / 12, value * value);
    sum += static_cast<double>(counts_[bin]) * (rounding + clipping_weight * excess * excess);
  }
  return sum;
}

}  // namespace npuforge::calibration
