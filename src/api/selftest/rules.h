// What a chip might do, as the values that it would then give. None of this uses a simulator.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace npuforge::selftest {

using Values = std::vector<double>;

struct Rule {
  std::string name;
  Values values;  ///< NaN where it allows any

  size_t mismatches(const Values& actual) const;
};

/// `count` whole numbers from `first` on.
Values ramp(int first, int count);

Values each(Values values, const std::function<double(double)>& function);

/// The nearest whole number, or NaN at a tie: how ties go is the question of one probe alone.
double nearest(double value);

/// The ways to make whole numbers of `exact`, which needs ties and other fractions of both signs.
/// `offset` is added afterwards.
std::vector<Rule> rounding_rules(const Values& exact, double offset = 0);

/// `value` with only so many significant bits: the rest is cut off, or rounded to even.
double cut_to_bits(double value, int bits);
double round_to_bits(double value, int bits);

/// To the range of a signed integer.
double saturate_to_bits(double value, int bits);

}  // namespace npuforge::selftest
