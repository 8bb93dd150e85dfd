#include <algorithm>
#include <utility>

#include "targets/reference/operators.h"
#include "targets/reference/wide.h"

namespace npuforge::reference::general {
namespace {

using Rounding = ir::Rescale::Rounding;

struct Scale {
  int64_t multiplier;
  int shift;
};

/// The value, the multiplier, their product and the sum with the zero point may each be rounded to
/// a float32, and the sum then to an integer.
int64_t inexact_end(int64_t value, Scale scale, int64_t zero_point, bool highest) {
  const double product = std::ldexp(static_cast<double>(value * scale.multiplier), -scale.shift);
  const double sum = product + static_cast<double>(zero_point);
  const double slack = 0.5 + (3 * std::abs(product) + std::abs(sum)) * 0x1p-24;
  return static_cast<int64_t>(highest ? std::floor(sum + slack) : std::ceil(sum - slack));
}

class Rescaler {
 public:
  Rescaler(const ir::Node& node, const ir::Rescale& rescale)
      : rounding_(rescale.rounding),
        input_type_(ir::as_unsigned_if(rescale.input_unsigned, node.input().type)),
        output_type_(ir::as_unsigned_if(rescale.output_unsigned, node.output().type)),
        wide_multipliers_(node.input(1).type == ElementType::kInt32),
        channels_(node.input(1).elements()) {}

  void operator()(const Operands& operands, Range range) const {
    const int64_t input_zero = zero_point_of(operands, 3, input_type_);
    const int64_t output_zero = zero_point_of(operands, 4, output_type_);
    const numeric::IntegerRange limits = numeric::range_of(output_type_);
    const numeric::IntegerRange inputs = numeric::range_of(input_type_);
    size_t channel = range.begin % channels_;
    bool fits = true;
    Chunk<int64_t> values;
    for_each_chunk(range, [&](Range part) {
      load(input_type_, operands.inputs[0], part, values.data());
      for (int64_t& value : std::span(values).first(part.size())) {
        // Eight bytes can hold more than an int48, and the product would overflow.
        value = std::clamp(value, inputs.lowest, inputs.highest) - input_zero;
        value = apply(value, scale_of(operands, channel), output_zero, fits);
        value = std::clamp(value, limits.lowest, limits.highest);
        if (++channel == channels_) channel = 0;
      }
      store(output_type_, values.data(), part, operands.outputs[0]);
    });
    operands.faults->undefined_unless(fits, "a value is too large for its multiplier and shift");
  }

 private:
  Scale scale_of(const Operands& operands, size_t channel) const {
    const int64_t multiplier =
        wide_multipliers_ ? base::load<int32_t>(operands.inputs[1] + channel * sizeof(int32_t))
                          : base::load<int16_t>(operands.inputs[1] + channel * sizeof(int16_t));
    const int shift = operands.inputs[2][channel];
    if (multiplier >= 0 && shift >= 2 && shift <= 62) return {multiplier, shift};
    operands.faults->undefined_result = "a multiplier is negative, or a shift is not 2 to 62";
    return {0, 62};
  }

  int64_t apply(int64_t value, Scale scale, int64_t zero_point, bool& fits) const {
    const int64_t half = int64_t{1} << (scale.shift - 1);
    int64_t product = value * scale.multiplier + half;
    if (rounding_ == Rounding::kDouble && scale.shift > 31)
      product += value < 0 ? -(1 << 30) : 1 << 30;
    const int64_t scaled = product >> scale.shift;
    fits &= wide_multipliers_ ? value >= -half && value < half : std::in_range<int32_t>(scaled);
    fits &= std::in_range<int32_t>(scaled + zero_point);
    if (rounding_ <= Rounding::kDouble) return scaled + zero_point;
    return inexact_end(value, scale, zero_point, rounding_ == Rounding::kHighestInexact);
  }

  Rounding rounding_;
  ElementType input_type_;
  ElementType output_type_;
  bool wide_multipliers_;
  size_t channels_;
};

}  // namespace

RangeKernel make(const ir::Node& node, const ir::Rescale& rescale) {
  return {static_cast<size_t>(node.output().elements()), Rescaler(node, rescale)};
}

}  // namespace npuforge::reference::general
