// The table of a TP job: a function of the input less its zero point, sampled at every 64th FP16
// number. An entry is a 32-bit word with a 21-bit float: a sign, 5 bits of exponent, 15 of
// fraction.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

namespace npuforge::vivante {

constexpr size_t kTableEntries = 1024;
constexpr size_t kTableBytes = kTableEntries * sizeof(uint32_t);
/// From the bits of an FP16 number to the entry at or below its magnitude.
constexpr int kTableIndexShift = 6;

/// A float with FP16's sign and exponent. The largest exponent is a number like any other.
inline double short_float(uint32_t bits, int fraction_bits) {
  const uint32_t one = 1U << fraction_bits;
  const int exponent = static_cast<int>(bits >> fraction_bits & 31);
  const uint32_t fraction = bits & (one - 1);
  const double magnitude = exponent == 0
                               ? std::ldexp(fraction, -14 - fraction_bits)
                               : std::ldexp(one + fraction, exponent - 15 - fraction_bits);
  return (bits >> (fraction_bits + 5) & 1) != 0 ? -magnitude : magnitude;
}

/// The input at which an entry gives the function.
inline double table_argument(size_t index) { return short_float(index, 4); }

inline double from_table_entry(uint32_t entry) { return short_float(entry, 15); }

}  // namespace npuforge::vivante
