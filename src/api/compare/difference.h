// How far the target's values are from the reference's.
#pragma once

#include <vector>

#include "api/compare/values.h"
#include "npuforge/compare.h"

namespace npuforge::api {

/// In steps. A NaN or an infinity on one side alone counts as a float's whole range, 255 steps.
inline double error_between(double expected, double actual, double step) {
  const double distance = std::abs(actual - expected);
  if (std::isfinite(distance)) return distance / step;
  return expected == actual || (std::isnan(expected) && std::isnan(actual)) ? 0 : 255;
}

/// Sums over any number of pairs of tensors.
class Difference {
 public:
  Difference() = default;
  Difference(const Values& expected, const Values& actual);

  Difference& operator+=(const Difference& other);

  double max_error() const { return max_error_; }
  double mean_error() const { return count_ == 0 ? 0 : error_sum_ / static_cast<double>(count_); }
  /// 1 if both sides are all zero, and 0 if only one is.
  double cosine() const;

 private:
  uint64_t count_ = 0;
  double max_error_ = 0;
  double error_sum_ = 0;
  double products_ = 0;
  double expected_squares_ = 0;
  double actual_squares_ = 0;
};

/// Counts each pair of values into `histogram`, which grows as it needs to.
void count_errors(const Values& expected, const Values& actual, std::vector<ErrorBin>& histogram);

}  // namespace npuforge::api
