#include "ir/rescales.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"

namespace npuforge::ir {

void expect_quantized(const Tensor& tensor) {
  if (!numeric::is_8_bit(tensor.type) && tensor.type != ElementType::kInt16) {
    base::reject("'{}' is {}, but uint8, int8 or int16 is needed here", tensor.name,
                 name_of(tensor.type));
  }
  if (tensor.quantization.scales.empty()) base::reject("'{}' has no scale", tensor.name);
  if (!tensor.quantization.per_tensor())
    base::reject("'{}' has a scale per channel, which only weights may have", tensor.name);
  if (!std::isfinite(tensor.scale()) || tensor.scale() <= 0 ||
      !numeric::range_of(tensor.type).contains(tensor.zero_point())) {
    base::reject("'{}' cannot have the scale {} and the zero point {}", tensor.name, tensor.scale(),
                 tensor.zero_point());
  }
}

numeric::Rescale rounding_twice(double factor) {
  return numeric::Rescale::from_factor(factor, numeric::Rounding::kDouble);
}

Epilogue epilogue_for(const Tensor& output, std::vector<numeric::Rescale> rescales,
                      RealRange activation) {
  expect_quantized(output);
  const numeric::IntegerRange range = numeric::range_of(output.type);
  const auto limit = [&](float real) {
    const float stored =
        std::round(real / output.scale()) + static_cast<float>(output.zero_point());
    return static_cast<int32_t>(std::clamp<double>(stored, range.lowest, range.highest));
  };
  return {std::move(rescales), limit(activation.min), limit(activation.max)};
}

std::vector<numeric::Rescale> weighted_rescales(const Tensor& input, const Tensor& weights,
                                                const Tensor& output, RescaleOf rescale_of) {
  std::vector<numeric::Rescale> rescales;
  for (const double scale : weights.quantization.scales)
    rescales.push_back(rescale_of(input.scale() * scale / output.scale()));
  return rescales;
}

numeric::Rescale input_to_output(const Tensor& input, const Tensor& output) {
  expect_quantized(input);
  expect_quantized(output);
  return rounding_twice(double{input.scale()} / output.scale());
}

numeric::Rescale mean_rescale(const Tensor& input, const Tensor& output, uint64_t count) {
  // The division by the count is folded into the finished multiplier, and truncates.
  numeric::Rescale rescale = input_to_output(input, output);
  const int extra_shift = std::min(static_cast<int>(std::bit_width(count)) - 1, 62 - rescale.shift);
  rescale.multiplier = (rescale.multiplier << extra_shift) / static_cast<int64_t>(count);
  rescale.shift += extra_shift;
  return rescale;
}

Combine at_common_scale(const Tensor& first, const Tensor& second, const Tensor& output,
                        Combine::Rule rule, RealRange activation) {
  const bool squares = rule == Combine::Rule::kSquaredDifference;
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

}  // namespace npuforge::ir
