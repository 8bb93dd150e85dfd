#include "ir/constant_parameters.h"

#include <algorithm>

#include "numeric/values.h"

namespace npuforge::ir {
namespace {

/// With 32-bit multipliers the value must fit in as many bits as the shift has. With 16-bit ones
/// the result must fit 32 bits, for which half of that range is safe.
int64_t largest_safe_value(const numeric::Rescale& rescale, bool wide_multipliers) {
  if (wide_multipliers) return (int64_t{1} << (rescale.shift - 1)) - 1;
  return (int64_t{1} << std::min(30 + rescale.shift, 62)) / (rescale.multiplier + 1);
}

}  // namespace

std::vector<int64_t> integers_in(const Tensor& constant) {
  std::vector<int64_t> values(constant.elements());
  numeric::load_values(constant.type, constant.constant.data(), values.size(), values.data());
  return values;
}

bool has_constant_parameters(const Node& node) {
  for (size_t i = 1; i < node.op().inputs.size(); ++i) {
    if (!node.input(i).is_constant()) return false;
  }
  return true;
}

int32_t integer_in(const Tensor& constant) {
  return static_cast<int32_t>(
      numeric::load_value<int64_t>(constant.type, constant.constant.data()));
}

std::optional<ConstantRescale> ConstantRescale::of(const Node& node) {
  using enum Rescale::Rounding;
  const auto* operation = node.as<Rescale>();
  if (!operation || operation->input_unsigned || operation->output_unsigned ||
      !has_constant_parameters(node)) {
    return std::nullopt;
  }
  const bool wide_multipliers = node.input(1).type == ElementType::kInt32;
  const bool twice = operation->rounding == kDouble && wide_multipliers;
  if (operation->rounding != kSingle && !twice) return std::nullopt;

  ConstantRescale result{{}, integer_in(node.input(3)), integer_in(node.input(4)), INT32_MAX};
  const std::vector<int64_t> multipliers = integers_in(node.input(1));
  const std::vector<int64_t> shifts = integers_in(node.input(2));
  result.rescales.reserve(shifts.size());
  for (size_t i = 0; i < shifts.size(); ++i) {
    const auto shift = static_cast<int32_t>(shifts[i]);
    const numeric::Rescale rescale{
        multipliers[i], shift,
        twice && shift > 31 ? numeric::Rounding::kDouble : numeric::Rounding::kHalfUp};
    if (shift < 2 || !rescale.is_valid()) return std::nullopt;
    result.safe_magnitude =
        std::min(result.safe_magnitude, largest_safe_value(rescale, wide_multipliers));
    result.rescales.push_back(rescale);
  }
  return result;
}

}  // namespace npuforge::ir
