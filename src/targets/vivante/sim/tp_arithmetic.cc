#include "targets/vivante/sim/tp_arithmetic.h"

#include <algorithm>
#include <cmath>

#include "numeric/float16.h"
#include "targets/vivante/hw/tp_table.h"

namespace npuforge::vivante {
namespace {

double look_up(base::ByteView table, int64_t value) {
  const auto entry = [&](size_t index) {
    return from_table_entry(base::load<uint32_t>(&table[index * sizeof(uint32_t)]));
  };
  // A 16-bit value is far from infinity, so there is always a next entry.
  const size_t index = numeric::to_float16(static_cast<float>(value)) >> kTableIndexShift;
  const double from = table_argument(index);
  const double part = (static_cast<double>(value) - from) / (table_argument(index + 1) - from);
  return std::lerp(entry(index), entry(index + 1), part);
}

uint16_t result_of(const TpDescriptor& job, base::ByteView table, int64_t value) {
  constexpr int kBits = NnDescriptor::kMultiplierBits;
  const double factor = std::ldexp(static_cast<double>((1 << kBits) + job.multiplier),
                                   static_cast<int>(-kBits - signed_shift(job.shift)));
  double result = job.use_table != 0 ? look_up(table, value) : static_cast<double>(value);
  if (job.relu != 0) result = std::max(result, 0.0);
  result *= factor;
  if (job.output_type == TpDescriptor::kFloat16)
    return numeric::to_float16(static_cast<float>(result));
  const double rounded = std::floor(result + 0.5) + static_cast<double>(job.output_zero_point);
  return static_cast<uint16_t>(std::clamp(rounded, 0.0, 255.0));
}

}  // namespace

TpFunction TpFunction::of(const TpDescriptor& job, base::ByteView table) {
  TpFunction function{.of_border = result_of(job, table, job.border_value)};
  for (int byte = 0; byte < 256; ++byte)
    function.of_byte[byte] = result_of(job, table, byte - job.input_zero_point);
  return function;
}

}  // namespace npuforge::vivante
