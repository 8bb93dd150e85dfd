// What is kept of a tensor's values. Nothing here grows with the number of samples.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/tensor.h"

namespace npuforge::calibration {

/// One scale leaves values that are this many times smaller than the largest 8 steps or fewer.
constexpr float kMixedRatio = 32;

/// It includes zero, which int8 has to hold exactly.
struct Interval {
  float low = 0;
  float high = 0;

  float magnitude() const { return std::max(-low, high); }
  void include(Interval other) { *this = {std::min(low, other.low), std::max(high, other.high)}; }
};

/// Indices of one axis whose values are all far smaller than those of each other index.
struct Mixture {
  size_t stride = 1;           ///< of that axis, in elements
  std::vector<bool> is_small;  ///< for each of its indices
  float small = 0;             ///< the largest magnitude among those
  float large = 0;             ///< and among all

  bool holds_small_value(size_t element) const {
    return is_small[element / stride % is_small.size()];
  }
};

/// The extremes of a tensor, and the mean of each channel, which is an index of the last axis.
class Extremes {
 public:
  Extremes() = default;
  /// With `of_all_axes` it also keeps what `mixture` needs.
  Extremes(const ir::Shape& shape, bool of_all_axes);

  void add(std::span<const float> values);

  bool is_finite() const;
  Interval whole() const { return whole_; }
  std::vector<float> means() const;
  std::optional<Mixture> mixture() const;

 private:
  struct Axis {
    size_t stride;
    std::vector<float> magnitudes;
  };

  Interval whole_;
  std::vector<double> sums_;  ///< of each channel
  std::vector<Axis> axes_;
  uint64_t count_ = 0;
};

class Histogram {
 public:
  Histogram() = default;
  /// Values outside `span`, which is finite, count as its ends.
  explicit Histogram(Interval span);

  void add(std::span<const float> values);

  /// The sum of the squared errors of rounding the values to 256 levels across `range`. Those of
  /// values that lie outside count `clipping_weight` times.
  double squared_error(Interval range, double clipping_weight) const;
  Interval span() const { return span_; }

 private:
  Interval span_;
  std::vector<uint64_t> counts_;  ///< without zeros, which have no error
};

}  // namespace npuforge::calibration
