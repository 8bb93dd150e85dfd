// Quantised arithmetic of any width, element by element.
#include <algorithm>
#include <bit>

#include "numeric/fixed_point.h"
#include "targets/reference/operators.h"
#include "targets/reference/wide.h"

namespace npuforge::reference::general {
namespace {

using numeric::Rescale;
using numeric::saturate_to_int32;

/// A sum of 48 bits has room for a float64 product, or for a multiplier of 15 bits.
int64_t rescale_wide(int64_t value, const Rescale& rescale) {
  if (rescale.rounding == numeric::Rounding::kFloat64)
    return std::llround(std::clamp(static_cast<double>(value) * rescale.factor(), -0x1p40, 0x1p40));
  int64_t product = 0;
  if (rescale.rounding == numeric::Rounding::kDouble ||
      __builtin_mul_overflow(value, rescale.multiplier, &product))
    return rescale.apply(saturate_to_int32(value));
  return saturate_to_int32(((product >> (rescale.shift - 1)) >> 1) +
                           ((product >> (rescale.shift - 1)) & 1));
}

/// The last two steps of an epilogue.
struct Finish {
  Finish(const ir::Node& node, const ir::Epilogue& epilogue)
      : zero_point(node.output().encoding().zero_point), min(epilogue.min), max(epilogue.max) {}

  int64_t operator()(int64_t steps) const { return std::clamp(steps + zero_point, min, max); }

  int64_t zero_point;
  int64_t min;
  int64_t max;
};

int64_t quotient(int32_t dividend, int32_t divisor, Rescale rescale) {
  if (divisor == 0) return int64_t{dividend} * INT32_MAX;
  if (divisor < 0) return quotient(-dividend, -divisor, rescale);
  const int zeros = std::countl_zero<uint32_t>(divisor);
  const int headroom = std::countl_zero<uint32_t>(dividend < 0 ? ~dividend : dividend) - 1;
  const int32_t raised = numeric::multiply_q31(
      dividend << headroom, numeric::reciprocal(static_cast<uint32_t>(divisor) << zeros));
  rescale.shift += 31 - zeros + headroom;
  return rescale.is_valid() ? rescale.apply(raised) : 0;
}

int64_t combine_steps(const ir::Combine& combine, int64_t a, int64_t b) {
  using enum ir::Combine::Rule;
  const Rescale& rescale = combine.epilogue.rescales[0];
  const auto term = [&](size_t input, int64_t steps) -> int64_t {
    return combine.input_rescales[input].apply(saturate_to_int32(steps << combine.headroom_bits));
  };
  if (combine.rule == kQuotient)
    return quotient(static_cast<int32_t>(a), static_cast<int32_t>(b), rescale);
  if (combine.rule == kLeakyProduct && a >= 0) return term(0, a);
  if (combine.rule == kSum) return rescale.apply(saturate_to_int32(term(0, a) + term(1, b)));
  if (combine.rule == kProduct || combine.rule == kLeakyProduct)
    return rescale.apply(saturate_to_int32(a * b));
  const int64_t difference = saturate_to_int32(term(0, a) - term(1, b));
  return rescale.apply(
      saturate_to_int32(combine.rule == kDifference ? difference : difference * difference));
}

template <typename Index, typename Entry>
void map_range(const Operands& operands, Range range) {
  const uint8_t* const values = operands.inputs[0];
  const uint8_t* const table = operands.inputs[1];
  uint8_t* const results = operands.outputs[0];
#pragma GCC unroll 4
  for (size_t i = range.begin; i < range.end; ++i) {
    const size_t index = base::load<Index>(values + i * sizeof(Index));
    base::store(results + i * sizeof(Entry), base::load<Entry>(table + index * sizeof(Entry)));
  }
}

template <typename Index>
auto map_to(size_t entry_bytes) {
  if (entry_bytes <= 2)
    return entry_bytes == 1 ? map_range<Index, uint8_t> : map_range<Index, uint16_t>;
  return entry_bytes == 4 ? map_range<Index, uint32_t> : map_range<Index, uint64_t>;
}

}  // namespace

RangeKernel make(const ir::Node& node, const ir::Map& /*map*/) {
  const size_t entry_bytes = size_of(node.output().type);
  return {static_cast<size_t>(node.output().elements()), size_of(node.input().type) == 1
                                                             ? map_to<uint8_t>(entry_bytes)
                                                             : map_to<uint16_t>(entry_bytes)};
}

RangeKernel make(const ir::Node& node, const ir::Requantize& requantize) {
  const auto compute = [rescales = requantize.epilogue.rescales,
                        finish = Finish(node, requantize.epilogue), input = node.input().encoding(),
                        output = node.output().type](const Operands& operands, Range range) {
    // Eight bytes can hold more than an int48.
    const numeric::IntegerRange limits = numeric::range_of(input.type);
    size_t channel = range.begin % rescales.size();
    Chunk<int64_t> values;
    for_each_chunk(range, [&](Range part) {
      load(input.type, operands.inputs[0], part, values.data());
      for (int64_t& value : std::span(values).first(part.size())) {
        value =
            finish(rescale_wide(std::clamp(value, limits.lowest, limits.highest) - input.zero_point,
                                rescales[channel]));
        if (++channel == rescales.size()) channel = 0;
      }
      store(output, values.data(), part, operands.outputs[0]);
    });
  };
  return {static_cast<size_t>(node.output().elements()), compute};
}

RangeKernel make(const ir::Node& node, const ir::Combine& combine) {
  const ElementType type = node.output().type;
  const auto source = [&](size_t i) {
    return Source{type, StridedWalk::broadcast(node.input(i).shape, node.output().shape)};
  };
  const auto zero_point = [&](size_t i) {
    return std::clamp<int64_t>(node.input(i).encoding().zero_point, INT16_MIN, INT16_MAX);
  };
  const auto compute = [combine, type, finish = Finish(node, combine.epilogue),
                        sources = std::array{source(0), source(1)},
                        zeros = std::array{zero_point(0), zero_point(1)}](const Operands& operands,
                                                                          Range range) {
    std::array<Chunk<int64_t>, 2> values;
    for_each_chunk(range, [&](Range part) {
      for (size_t i = 0; i < 2; ++i) sources[i].load(operands.inputs[i], part, values[i].data());
      for (size_t i = 0; i < part.size(); ++i)
        values[0][i] =
            finish(combine_steps(combine, values[0][i] - zeros[0], values[1][i] - zeros[1]));
      store(type, values[0].data(), part, operands.outputs[0]);
    });
  };
  return {static_cast<size_t>(node.output().elements()), compute};
}

}  // namespace npuforge::reference::general
