#include "numeric/values.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/bytes.h"
#include "numeric/stored_types.h"

namespace npuforge::numeric {
namespace {

/// Of the two floats around an inexact value, the one whose last bit is set. Rounding that to a
/// narrower type gives what rounding the value itself would.
float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value)) return nearest;
  const uint32_t toward_zero =
      std::bit_cast<uint32_t>(nearest) - (std::abs(nearest) > std::abs(value) ? 1 : 0);
  return std::bit_cast<float>(toward_zero | 1);
}

template <typename Wide, typename T>
Wide widen(T value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<Wide>(value);
  } else {
    return static_cast<Wide>(static_cast<float>(value));
  }
}

template <typename T, typename Wide>
T narrow(Wide value, IntegerRange range) {
  if constexpr (!std::is_arithmetic_v<T>) {
    return T(round_to_odd(static_cast<double>(value)));
  } else if constexpr (std::is_integral_v<T> && std::is_floating_point_v<Wide>) {
    if (value >= static_cast<double>(range.highest)) return static_cast<T>(range.highest);
    if (std::isnan(value)) return 0;
    return static_cast<T>(std::llrint(std::max(value, static_cast<double>(range.lowest))));
  } else {
    return static_cast<T>(value);
  }
}

template <typename Wide>
void load(ElementType type, const uint8_t* stored, size_t count, Wide* __restrict values) {
  with_type(type, [=]<typename T>(T /*type*/) {
    for (size_t i = 0; i < count; ++i)
      values[i] = widen<Wide>(base::load<T>(stored + i * sizeof(T)));
  });
}

template <typename Wide>
void store(ElementType type, const Wide* values, size_t count, uint8_t* __restrict stored) {
  const IntegerRange range = range_of(type);
  with_type(type, [=]<typename T>(T /*type*/) {
    for (size_t i = 0; i < count; ++i)
      base::store(stored + i * sizeof(T), narrow<T>(values[i], range));
  });
}

}  // namespace

void load_values(ElementType type, const uint8_t* stored, size_t count, double* values) {
  load(type, stored, count, values);
}

void load_values(ElementType type, const uint8_t* stored, size_t count, int64_t* values) {
  load(type, stored, count, values);
}

void store_values(ElementType type, const double* values, size_t count, uint8_t* stored) {
  store(type, values, count, stored);
}

void store_values(ElementType type, const int64_t* values, size_t count, uint8_t* stored) {
  store(type, values, count, stored);
}

std::vector<uint8_t> convert_values(ElementType from, std::span<const uint8_t> stored,
                                    ElementType to) {
  const size_t count = stored.size() / size_of(from);
  std::vector<uint8_t> result(count * size_of(to));
  std::array<double, 256> values{};
  for (size_t start = 0; start < count; start += values.size()) {
    const size_t length = std::min(values.size(), count - start);
    load(from, &stored[start * size_of(from)], length, values.data());
    store(to, values.data(), length, &result[start * size_of(to)]);
  }
  return result;
}

}  // namespace npuforge::numeric
