#include "formats/tflite/litert_rescales.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace npuforge::tflite {

using numeric::Rescale;

Rescale rounding_in_float64(double factor) {
  return Rescale::from_factor(factor, numeric::Rounding::kFloat64);
}

std::vector<Rescale> weighted_rescales(const ir::Tensor& input, const ir::Tensor& weights,
                                       const ir::Tensor& output, RescaleOf rescale_of) {
  std::vector<Rescale> rescales;
  for (const double scale : weights.quantization.scales)
    rescales.push_back(rescale_of(input.scale() * scale / output.scale()));
  return rescales;
}

Rescale input_to_output(const ir::Tensor& input, const ir::Tensor& output) {
  expect_quantized(input);
  expect_quantized(output);
  return rounding_twice(double{input.scale()} / output.scale());
}

Rescale mean_rescale(const ir::Tensor& input, const ir::Tensor& output, uint64_t count) {
  // The division by the count is folded into the finished multiplier, and truncates.
  Rescale rescale = input_to_output(input, output);
  const int extra_shift = std::min(static_cast<int>(std::bit_width(count)) - 1, 62 - rescale.shift);
  rescale.multiplier = (rescale.multiplier << extra_shift) / static_cast<int64_t>(count);
  rescale.shift += extra_shift;
  return rescale;
}

ir::Combine at_common_scale(const ir::Tensor& first, const ir::Tensor& second,
                            const ir::Tensor& output, ir::Combine::Rule rule,
                            RealRange activation) {
  const bool squares = rule == ir::Combine::Rule::kSquaredDifference;
  const bool wide = first.type == ElementType::kInt16;
  const int32_t headroom_bits = squares ? (wide ? 0 : 7) : (wide ? 15 : 20);
  const double common = 2.0 * std::max(first.scale(), second.scale());
  const double step = std::ldexp(common, -headroom_bits);
  return {rule,
          headroom_bits,
          {rounding_twice(first.scale() / common), rounding_twice(second.scale() / common)},
          epilogue_for(output, {rounding_twice((squares ? step * step : step) / output.scale())},
                       activation)};
}

}  // namespace npuforge::tflite
