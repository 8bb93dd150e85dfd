#include "api/selftest/rules.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace npuforge::selftest {
namespace {

double step_at(double value, int bits) {
  return value == 0 ? 1 : std::ldexp(1, std::ilogb(value) + 1 - bits);
}

}  // namespace

size_t Rule::mismatches(const Values& actual) const {
  if (actual.size() != values.size()) return values.size();
  size_t count = 0;
  for (size_t i = 0; i < values.size(); ++i)
    count += !std::isnan(values[i]) && values[i] != actual[i] ? 1 : 0;
  return count;
}

Values ramp(int first, int count) {
  Values values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Values each(Values values, const std::function<double(double)>& function) {
  for (double& value : values) value = function(value);
  return values;
}

double nearest(double value) { return value - std::floor(value) == 0.5 ? NAN : std::round(value); }

std::vector<Rule> rounding_rules(const Values& exact, double offset) {
  constexpr std::pair<const char*, double (*)(double)> kWays[] = {
      {"nearest, ties upward", [](double x) { return std::floor(x + 0.5); }},
      {"nearest, ties downward", [](double x) { return std::ceil(x - 0.5); }},
      {"nearest, ties to even", [](double x) { return std::nearbyint(x); }},
      {"nearest, ties away from zero", [](double x) { return std::round(x); }},
      {"nearest, ties toward zero",
       [](double x) { return std::copysign(std::ceil(std::abs(x) - 0.5), x); }},
      {"always downward", [](double x) { return std::floor(x); }},
      {"always upward", [](double x) { return std::ceil(x); }},
      {"always toward zero", [](double x) { return std::trunc(x); }}};
  std::vector<Rule> rules;
  for (const auto& way : kWays)
    rules.push_back({way.first, each(exact, [&](double x) { return way.second(x) + offset; })});
  return rules;
}

double cut_to_bits(double value, int bits) {
  return std::trunc(value / step_at(value, bits)) * step_at(value, bits);
}

double round_to_bits(double value, int bits) {
  return std::nearbyint(value / step_at(value, bits)) * step_at(value, bits);
}

double saturate_to_bits(double value, int bits) {
  const double limit = std::ldexp(1, bits - 1);
  return std::clamp(value, -limit, limit - 1);
}

}  // namespace npuforge::selftest
