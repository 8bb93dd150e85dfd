#include "api/convert/quantization.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace npuforge::convert {
namespace {

using numeric::Rescale;
using numeric::Rounding;

constexpr int kLevels = 256;

/// The level, from 0 to 255, that stands for zero.
int32_t zero_level(const ir::Tensor& tensor) {
  return tensor.zero_point() - numeric::lowest_8_bit(tensor.type);
}

/// The first number from `low` to `high` that passes `test`, or `high`.
template <typename Test>
int32_t first_passing(int64_t low, int64_t high, Test test) {
  while (low < high) {
    const int64_t middle = std::midpoint(low, high);
    if (test(static_cast<int32_t>(middle))) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return static_cast<int32_t>(low);
}

/// For each level from 0 to 256, the least sum that reaches it.
std::vector<int32_t> step_starts(const Rescale& rescale, int32_t zero) {
  std::vector<int32_t> starts;
  for (int32_t steps = -zero; steps <= kLevels - zero; ++steps) {
    const double near = (steps - 0.5) / rescale.factor();
    const auto bound = [&](int margin) {
      return static_cast<int64_t>(std::clamp<double>(near + margin, INT32_MIN, INT32_MAX));
    };
    starts.push_back(first_passing(bound(-2), bound(2),
                                   [&](int32_t sum) { return rescale.apply(sum) >= steps; }));
  }
  return starts;
}

/// A rescale of TOSA's that gives the same levels as `exact` for every sum.
std::optional<Rescale> equivalent_of(const Rescale& exact, int32_t zero) {
  const std::vector<int32_t> starts = step_starts(exact, zero);
  const Rescale nearest = Rescale::from_factor(exact.factor(), Rounding::kHalfUp);
  // A multiplier that is a little too large rounds ties away from zero.
  for (const int nudge : {0, 1, -1}) {
    const Rescale candidate{nearest.multiplier + nudge, nearest.shift};
    const auto agrees_at = [&](int64_t wide) {
      const int32_t sum = numeric::saturate_to_int32(wide);
      return std::clamp(candidate.apply(sum), -zero, kLevels - 1 - zero) ==
             std::clamp(exact.apply(sum), -zero, kLevels - 1 - zero);
    };
    const auto agrees_around = [&](int64_t start) {
      return agrees_at(start - 1) && agrees_at(start);
    };
    if (candidate.is_valid() && std::ranges::all_of(starts, agrees_around)) return candidate;
  }
  return std::nullopt;
}

/// The level of each of `values` as an int8, from an int32 `estimate` of it that is at most one
/// off. `starts` has, in the type of `values`, where levels 0 to 256 begin: once, or for each
/// channel.
Value correct(Arithmetic& math, const Value& values, const Value& estimate, base::ByteView starts) {
  // With estimates from 1 to 254, no level is compared beyond its neighbours.
  const Value level = math.clamp(estimate, 1, kLevels - 2);
  std::vector<int64_t> rows;
  for (size_t row = 0; row < starts.size() / size_of(values.type); row += kLevels + 1)
    rows.push_back(static_cast<int64_t>(row));
  const Value index =
      rows.size() == 1 ? level : math.binary(Op::kAdd, level, math.list(ElementType::kInt32, rows));
  Value result = level;
  for (const int next : {0, 1}) {
    const Value start = math.look_up(values.type, starts, math.binary(Op::kAdd, index, next));
    const Value is_reached = math.binary(Op::kGreaterEqual, values, start);
    result = math.binary(Op::kAdd, result, math.cast(is_reached, ElementType::kInt32));
  }
  return math.cast(math.binary(Op::kSub, result, 1 - INT8_MIN), ElementType::kInt8);
}

Value requantize_from_float64(Arithmetic& math, const Value& sums,
                              const std::vector<Rescale>& rescales, const ir::Tensor& output) {
  const int32_t zero = zero_level(output);
  std::vector<Rescale> near;
  bool is_exact = true;
  for (const Rescale& exact : rescales) {
    const std::optional<Rescale> same = equivalent_of(exact, zero);
    is_exact &= same.has_value();
    near.push_back(same.value_or(Rescale::from_factor(exact.factor(), Rounding::kHalfUp)));
  }
  if (is_exact) return math.rescale(sums, {}, near, side_of(output));
  std::vector<int32_t> starts;
  for (const Rescale& exact : rescales)
    std::ranges::copy(step_starts(exact, zero), std::back_inserter(starts));
  const Value estimate = math.binary(Op::kAdd, math.rescale(sums, {}, near, {}), zero);
  return correct(math, sums, estimate, base::bytes_of(starts));
}

/// Numbers the floats in order, from minus to plus infinity.
float float_numbered(int32_t number) {
  return std::copysign(std::bit_cast<float>(std::abs(number)), static_cast<float>(number));
}

/// What an input of an ADD becomes, for each of its levels.
std::vector<int32_t> addends(const ir::Tensor& input, const Rescale& rescale, int headroom_bits) {
  std::vector<int32_t> values(kLevels);
  for (int32_t level = 0; level < kLevels; ++level)
    values[level] = rescale.apply((level - zero_level(input)) * (1 << headroom_bits));
  return values;
}

/// Rescales that take in the headroom, if every pair of inputs then gives the same output.
std::optional<std::array<Rescale, 2>> direct_rescales(const ir::Node& node, const ir::Add& add) {
  constexpr int kLeastShift = 10;  // for a value of 9 bits and a sign
  std::array<Rescale, 2> direct;
  std::array<std::vector<int32_t>, 2> exact;
  std::array<std::vector<int32_t>, 2> near;
  for (size_t i = 0; i < 2; ++i) {
    const Rescale& rescale = add.input_rescales[i];
    direct[i] = {rescale.multiplier, rescale.shift - add.headroom_bits};
    if (direct[i].shift < kLeastShift) return std::nullopt;
    exact[i] = addends(node.input(i), rescale, add.headroom_bits);
    near[i] = addends(node.input(i), direct[i], 0);
  }
  const int32_t zero_point = node.output().zero_point();
  const auto result = [&](int32_t sum) {
    return std::clamp(add.epilogue.rescales[0].apply(sum), add.epilogue.min - zero_point,
                      add.epilogue.max - zero_point);
  };
  for (int a = 0; a < kLevels; ++a) {
    for (int b = 0; b < kLevels; ++b) {
      if (result(exact[0][a] + exact[1][b]) != result(near[0][a] + near[1][b])) return std::nullopt;
    }
  }
  return direct;
}

}  // namespace

Value activate(Arithmetic& math, const Value& value, const ir::Epilogue& epilogue,
               ElementType type) {
  if (epilogue.min <= numeric::lowest_8_bit(type) && epilogue.max >= numeric::highest_8_bit(type))
    return value;
  return math.clamp(value, epilogue.min - offset_of(type), epilogue.max - offset_of(type));
}

Value requantize(Arithmetic& math, const Value& sums, const ir::Epilogue& epilogue,
                 const ir::Tensor& output) {
  const Value scaled = epilogue.rescales[0].rounding == Rounding::kFloat64
                           ? requantize_from_float64(math, sums, epilogue.rescales, output)
                           : math.rescale(sums, {}, epilogue.rescales, side_of(output));
  return activate(math, scaled, epilogue, output.type);
}

// The frameworks divide. TOSA can only multiply by the reciprocal, which moves the ties.
Value quantize(Arithmetic& math, const Value& floats, const ir::Tensor& output, bool ties_to_even) {
  if (!std::isnormal(output.scale())) base::reject("its scale {} is too small", output.scale());
  constexpr auto kInfinity = std::bit_cast<int32_t>(HUGE_VALF);
  const int32_t zero = zero_level(output);
  std::vector<float> starts;
  for (int32_t steps = -zero; steps <= kLevels - zero; ++steps) {
    starts.push_back(float_numbered(first_passing(-kInfinity, kInfinity, [&](int32_t number) {
      const float exact = float_numbered(number) / output.scale();
      return (ties_to_even ? std::nearbyint(exact) : std::round(exact)) >=
             static_cast<float>(steps);
    })));
  }
  const Value steps = math.multiply(floats, 1.0 / output.scale());
  const Value whole = math.cast(math.clamp(steps, -zero, kLevels - 1 - zero), ElementType::kInt32);
  return correct(math, floats, math.binary(Op::kAdd, whole, zero), base::bytes_of(starts));
}

Value at_common_scale(Arithmetic& math, const Value& bytes, const ir::Tensor& tensor,
                      int headroom_bits, const Rescale& rescale) {
  const Rescale headroom{kUnitRescale.multiplier, kUnitRescale.shift - headroom_bits};
  return math.rescale(math.rescale(bytes, side_of(tensor), headroom, {}), {}, rescale, {});
}

Value add_at_common_scale(Arithmetic& math, const ir::Node& node, const ir::Add& add,
                          const std::array<Value, 2>& inputs) {
  const auto direct = direct_rescales(node, add);
  const auto scaled = [&](size_t i) {
    if (direct) return math.rescale(inputs[i], side_of(node.input(i)), (*direct)[i], {});
    return at_common_scale(math, inputs[i], node.input(i), add.headroom_bits,
                           add.input_rescales[i]);
  };
  const Value first = scaled(0);
  return math.binary(Op::kAdd, first, scaled(1));
}

}  // namespace npuforge::convert
