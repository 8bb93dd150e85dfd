#include "api/compare/difference.h"

namespace npuforge::api {

Difference::Difference(const Values& expected, const Values& actual) {
  // Locals, since a byte that is read could be a member as far as the compiler knows.
  double max_error = 0;
  double error_sum = 0;
  double products = 0;
  double expected_squares = 0;
  double actual_squares = 0;
  const double step = expected.step();
  for (size_t i = 0; i < expected.size(); ++i) {
    const double x = expected[i];
    const double y = actual[i];
    const double error = error_between(x, y, step);
    max_error = std::max(max_error, error);
    error_sum += error;
    if (!std::isfinite(x)) continue;
    expected_squares += x * x;
    if (!std::isfinite(y)) continue;  // a number that is lost counts as 0
    products += x * y;
    actual_squares += y * y;
  }
  count_ = expected.size();
  max_error_ = max_error;
  error_sum_ = error_sum;
  products_ = products;
  expected_squares_ = expected_squares;
  actual_squares_ = actual_squares;
}

Difference& Difference::operator+=(const Difference& other) {
  count_ += other.count_;
  max_error_ = std::max(max_error_, other.max_error_);
  error_sum_ += other.error_sum_;
  products_ += other.products_;
  expected_squares_ += other.expected_squares_;
  actual_squares_ += other.actual_squares_;
  return *this;
}

double Difference::cosine() const {
  if (max_error_ == 0) return 1;
  const double lengths = std::sqrt(expected_squares_) * std::sqrt(actual_squares_);
  return std::isnormal(lengths) ? std::clamp(products_ / lengths, -1.0, 1.0) : 0;
}

void count_errors(const Values& expected, const Values& actual, std::vector<ErrorBin>& histogram) {
  const double step = expected.step();
  if (histogram.empty()) histogram.emplace_back();
  for (size_t i = 0; i < expected.size(); ++i) {
    const double error = error_between(expected[i], actual[i], step);
    while (histogram.back().up_to < error)
      histogram.push_back({std::max(1.0, 2 * histogram.back().up_to)});
    ++std::ranges::lower_bound(histogram, error, {}, &ErrorBin::up_to)->count;
  }
}

}  // namespace npuforge::api
