// Operators on two operands, reductions, and changes of type.
#include <algorithm>
#include <cmath>

#include "formats/tflite/litert_arithmetic.h"
#include "formats/tflite/operator_readers.h"

namespace npuforge::tflite {
namespace {

using enum ElementType;
using ir::Function;
using numeric::Rescale;
using Fold = ir::Reduce::Fold;
using Rule = ir::Combine::Rule;

/// Both inputs and the output.
struct Binary {
  explicit Binary(Lowering& lowering)
      : first(lowering.input(0)), second(lowering.input(1)), output(lowering.output()) {
    if (!is_quantized()) return;
    for (const Value* value : {&first, &second, &output}) expect_quantized(*value);
  }

  bool is_quantized() const { return numeric::is_8_bit(first.type) || first.is_quantized(); }

  Value first;
  Value second;
  Value output;
};

RealRange activation_of(const Lowering& lowering) {
  return range_of(lowering.options<ArithmeticOptions>().activation);
}

/// On the stored values.
void give_plain(Lowering& lowering, ir::Operation operation) {
  const Value first = lowering.input(0);
  const Value second = lowering.input(1);
  lowering.give(clamp(lowering,
                      lowering.apply(std::move(operation), {first, second}, lowering.output()),
                      activation_of(lowering)));
}

/// For int16 scales that are all near powers of two, LiteRT only shifts each input to the right.
std::optional<ir::Combine> by_shifts(const Binary& binary, Rule rule, RealRange activation) {
  std::vector<int32_t> exponents;
  for (const Value* value : {&binary.first, &binary.second, &binary.output}) {
    const double exponent = std::log2(value->scale());
    if (value->type != kInt16 || std::abs(exponent - std::round(exponent)) >= 1e-3)
      return std::nullopt;
    exponents.push_back(static_cast<int32_t>(std::round(exponent)));
  }
  if (std::max(exponents[0], exponents[1]) != exponents[2]) return std::nullopt;
  // One bit of headroom makes the first of the two roundings exact.
  const auto shift = [&](size_t i) {
    return rounding_twice(std::ldexp(0.5, exponents[i] - exponents[2]));
  };
  return ir::Combine{
      rule, 1, {shift(0), shift(1)}, epilogue_for(binary.output, {rounding_twice(1)}, activation)};
}

void read_at_common_scale(Lowering& lowering, Rule rule, ir::Operation plain) {
  const Binary binary(lowering);
  if (!binary.is_quantized()) return give_plain(lowering, std::move(plain));
  const RealRange activation = activation_of(lowering);
  const ir::Combine combine =
      at_common_scale(binary.first, binary.second, binary.output, rule, activation);
  ir::Operation operation = combine;
  if (rule == Rule::kSum && numeric::is_8_bit(binary.first.type)) {
    operation = ir::Add{combine.headroom_bits, combine.input_rescales, combine.epilogue};
  } else if (lowering.options<ArithmeticOptions>().shifts_int16) {
    operation = by_shifts(binary, rule, activation).value_or(combine);
  }
  lowering.give(lowering.apply(std::move(operation), {binary.first, binary.second}, binary.output));
}

void read_add(Lowering& lowering) { read_at_common_scale(lowering, Rule::kSum, ir::Add{}); }

void read_subtract(Lowering& lowering) {
  read_at_common_scale(lowering, Rule::kDifference, ir::Elementwise{Function::kSubtract});
}

void read_squared_difference(Lowering& lowering) {
  read_at_common_scale(lowering, Rule::kSquaredDifference,
                       ir::Elementwise{Function::kSquaredDifference});
}

template <Rule kRule, Function kPlain>
void read_product(Lowering& lowering) {
  Binary binary(lowering);
  if (!binary.is_quantized()) return give_plain(lowering, ir::Elementwise{kPlain});
  if (binary.first.type == kInt16 && binary.second.type == kInt8) {
    binary.second = lowering.apply(ir::Elementwise{Function::kConvert}, {binary.second},
                                   {.type = kInt16, .quantization = binary.second.quantization});
  }
  const auto& [first, second, output] = binary;
  ir::Combine product{
      .rule = kRule,
      .epilogue = epilogue_for(
          output, {rounding_twice(double{first.scale()} * second.scale() / output.scale())},
          activation_of(lowering))};
  if (kRule == Rule::kLeakyProduct)
    product.input_rescales = {rounding_twice(double{first.scale()} / output.scale())};
  lowering.give(lowering.apply(product, {first, second}, output));
}

template <Function kFunction>
void read_on_stored_values(Lowering& lowering) {
  give_plain(lowering, ir::Elementwise{kFunction});
}

template <Function kFunction>
void read_unquantized(Lowering& lowering) {
  if (lowering.input().is_quantized())
    base::reject("it is not supported for quantised {}; leave this operator in float32",
                 name_of(lowering.input().type));
  give_plain(lowering, ir::Elementwise{kFunction});
}

void read_divide(Lowering& lowering) {
  const Binary binary(lowering);
  if (!binary.is_quantized()) return give_plain(lowering, ir::Elementwise{Function::kDivide});
  const auto& [first, second, output] = binary;
  const Rescale rescale = rounding_twice(first.scale() / (double{second.scale()} * output.scale()));
  const ir::Combine quotient{.rule = Rule::kQuotient,
                             .epilogue = epilogue_for(output, {rescale}, activation_of(lowering))};
  lowering.give(lowering.apply(quotient, {first, second}, output));
}

/// Quantised values are compared in steps of 1/256, but the order of int16 is that of stored
/// values.
Value comparable(Lowering& lowering, const Value& value, Function function) {
  if (!value.is_quantized() || (value.type == kInt16 && function != Function::kEqual)) return value;
  expect_quantized(value);
  return lowering.map(value, bare(kInt32),
                      [&, rescale = rounding_twice(value.scale())](int32_t stored) {
                        return rescale.apply((stored - value.zero_point()) * 256);
                      });
}

enum class Twist { kNone, kSwapped, kNegated };

template <Function kFunction, Twist kTwist = Twist::kNone>
void read_comparison(Lowering& lowering) {
  const size_t first = kTwist == Twist::kSwapped ? 1 : 0;
  const Value result = lowering.apply(ir::Elementwise{kFunction},
                                      {comparable(lowering, lowering.input(first), kFunction),
                                       comparable(lowering, lowering.input(1 - first), kFunction)},
                                      bare(kBool));
  lowering.give(kTwist == Twist::kNegated
                    ? lowering.apply(ir::Elementwise{Function::kLogicalNot}, {result})
                    : result);
}

/// The first version's list of conditions picks along the first axis, not along the last.
template <bool kFirstVersion>
void read_select(Lowering& lowering) {
  Value condition = lowering.input(0);
  const Value chosen = lowering.input(1);
  if (kFirstVersion && condition.rank() == 1 && chosen.rank() > 1) {
    ir::Shape shape = condition.shape;
    shape.resize(chosen.rank(), 1);
    condition = lowering.reshape(condition, shape);
  }
  lowering.give(lowering.apply(ir::Elementwise{Function::kSelect},
                               {condition, chosen, lowering.input(2)}, chosen));
}

/// The axes and the shape of the result, in a Mean's terms.
struct Reduction {
  explicit Reduction(Lowering& lowering)
      : input(lowering.input()),
        output(lowering.output()),
        keep_dims(lowering.options<ReduceOptions>().keep_dims) {
    for (const int32_t axis : lowering.integers(1)) {
      if (input.rank() > 0) axes.push_back(input.axis(axis));
    }
    std::ranges::sort(axes);
    axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
    for (int32_t axis = 0; axis < input.rank(); ++axis) {
      const bool reduced = std::ranges::binary_search(axes, axis);
      if (!reduced || keep_dims) shape.push_back(reduced ? 1 : input.shape[axis]);
    }
  }

  Value fold(Lowering& lowering, Value value, Fold kind) const {
    for (const int32_t axis : axes) value = lowering.apply(ir::Reduce{kind, axis}, {value});
    return lowering.reshape(value, shape);
  }

  Value rescaled_sum(Lowering& lowering, Rescale rescale) const {
    const Value steps =
        lowering.apply(ir::Requantize{{.rescales = {rounding_twice(1)}}}, {input}, bare(kInt32));
    return lowering.apply(ir::Requantize{epilogue_for(output, {rescale})},
                          {fold(lowering, steps, Fold::kSum)}, output);
  }

  Value input;
  Value output;
  bool keep_dims;
  std::vector<int32_t> axes;
  ir::Shape shape;
};

template <Fold kFold>
void read_reduce(Lowering& lowering) {
  const Reduction reduction(lowering);
  lowering.give(
      kFold == Fold::kSum && reduction.input.is_quantized()
          ? reduction.rescaled_sum(lowering, input_to_output(reduction.input, reduction.output))
          : reduction.fold(lowering, reduction.input, kFold));
}

void read_mean(Lowering& lowering) {
  const Reduction reduction(lowering);
  const auto& [input, output, keep_dims, axes, shape] = reduction;
  if (input.type == kFloat32)
    return lowering.give(lowering.apply(ir::Mean{axes, keep_dims}, {input}));

  const Rescale rescale = mean_rescale(input, output, input.elements() / ir::element_count(shape));
  lowering.give(input.type == kInt16
                    ? reduction.rescaled_sum(lowering, rescale)
                    : lowering.apply(ir::Mean{axes, keep_dims, epilogue_for(output, {rescale})},
                                     {input}, output));
}

void read_arg_max(Lowering& lowering) {
  const Value input = lowering.input();
  lowering.give(
      lowering.apply(ir::ArgMax{input.axis(lowering.integer(1))}, {input}, lowering.output()));
}

void read_softmax(Lowering& lowering) {
  const Value input = lowering.input();
  if (input.type == kInt16) expect_quantized(input);
  lowering.give(lowering.apply(ir::Softmax{lowering.required_options<SoftmaxOptions>().beta},
                               {input}, lowering.output()));
}

void read_l2_normalization(Lowering& lowering) {
  const Value input = lowering.input();
  lowering.give(clamp(lowering, lowering.apply(ir::L2Normalize{}, {input}, lowering.output()),
                      activation_of(lowering)));
}

/// Scales play no part, and fractions are cut off.
void read_cast(Lowering& lowering) {
  Value value = lowering.input();
  const ElementType type = lowering.output().type;
  if (numeric::is_float(value.type) && !numeric::is_float(type) && type != kBool) {
    const Value positive = lowering.apply(ir::Elementwise{Function::kGreater},
                                          {value, lowering.scalar(value.type, 0)}, bare(kBool));
    value = lowering.apply(ir::Elementwise{Function::kSelect},
                           {positive, lowering.apply(ir::Elementwise{Function::kFloor}, {value}),
                            lowering.apply(ir::Elementwise{Function::kCeil}, {value})},
                           value);
  }
  lowering.give(lowering.convert(value, type));
}

void read_quantize(Lowering& lowering) {
  const Value input = lowering.input();
  const Value output = lowering.output();
  const bool is_wide = output.type == kInt32 && output.quantization.per_tensor();
  ir::Epilogue epilogue = is_wide ? ir::Epilogue{} : epilogue_for(output, {});
  ir::Operation operation = ir::Cast{};
  if (input.type != kFloat32) {
    if (!input.quantization.per_tensor()) base::reject("'{}' needs one scale", input.name);
    epilogue.rescales = {rounding_twice(double{input.scale()} / output.scale())};
    operation = ir::Requantize{epilogue};
  }
  if (numeric::is_8_bit(output.type) && (input.type == kFloat32 || numeric::is_8_bit(input.type)))
    operation = ir::Quantize{epilogue};
  lowering.give(lowering.apply(std::move(operation), {input}, output));
}

void read_dequantize(Lowering& lowering) {
  const Value input = lowering.input();
  expect_type(lowering.output(), kFloat32);
  lowering.give(dequantize(lowering, input));
}

constexpr NamedReader kReaders[] = {
    {"ADD", read_add},
    {"ARG_MAX", read_arg_max},
    {"CAST", read_cast},
    {"DEQUANTIZE", read_dequantize},
    {"DIV", read_divide},
    {"EQUAL", read_comparison<Function::kEqual>},
    {"FLOOR_DIV", read_on_stored_values<Function::kFloorDivide>},
    {"FLOOR_MOD", read_on_stored_values<Function::kFloorModulo>},
    {"GREATER", read_comparison<Function::kGreater>},
    {"GREATER_EQUAL", read_comparison<Function::kGreaterEqual>},
    {"L2_NORMALIZATION", read_l2_normalization},
    {"LESS", read_comparison<Function::kGreater, Twist::kSwapped>},
    {"LESS_EQUAL", read_comparison<Function::kGreaterEqual, Twist::kSwapped>},
    {"LOGICAL_AND", read_unquantized<Function::kAnd>},
    {"LOGICAL_OR", read_unquantized<Function::kOr>},
    {"MAXIMUM", read_on_stored_values<Function::kMaximum>},
    {"MEAN", read_mean},
    {"MINIMUM", read_on_stored_values<Function::kMinimum>},
    {"MUL", read_product<Rule::kProduct, Function::kMultiply>},
    {"NOT_EQUAL", read_comparison<Function::kEqual, Twist::kNegated>},
    {"POW", read_unquantized<Function::kPower>},
    {"PRELU", read_product<Rule::kLeakyProduct, Function::kLeakyRelu>},
    {"QUANTIZE", read_quantize},
    {"REDUCE_MAX", read_reduce<Fold::kMaximum>},
    {"REDUCE_MIN", read_reduce<Fold::kMinimum>},
    {"SELECT", read_select<true>},
    {"SELECT_V2", read_select<false>},
    {"SOFTMAX", read_softmax},
    {"SQUARED_DIFFERENCE", read_squared_difference},
    {"SUB", read_subtract},
    {"SUM", read_reduce<Fold::kSum>},
};

}  // namespace

std::span<const NamedReader> arithmetic_readers() { return kReaders; }

}  // namespace npuforge::tflite
