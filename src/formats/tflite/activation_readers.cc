// Functions of one value. On quantised tensors each becomes a table.
#include <cmath>
#include <numbers>

#include "formats/tflite/litert_functions.h"
#include "formats/tflite/operator_readers.h"

namespace npuforge::tflite {
namespace {

using ir::Function;
using MakeStored = std::function<StoredFunction(const Encodings&)>;

/// False, with nothing done, if the input is not quantised.
bool give_table(Lowering& lowering, const MakeStored& make) {
  const Value input = lowering.input();
  if (!input.is_quantized()) return false;
  const Value output = lowering.output();
  expect_type(output, input.type);
  expect_quantized(input);
  expect_quantized(output);
  lowering.give(lowering.map(input, output, make({input, output})));
  return true;
}

/// `parameter` fills all inputs after the first.
void give_function(Lowering& lowering, Function function, double parameter = 0) {
  const Value input = lowering.input();
  if (input.is_quantized())
    base::reject("it is not supported for quantised tensors; leave this operator in float32");
  const ir::FunctionTraits& traits = ir::traits_of(function);
  std::vector<Value> inputs{input};
  while (std::ssize(inputs) < traits.operands + traits.parameters)
    inputs.push_back(lowering.scalar(input.type, parameter));
  lowering.give(lowering.apply(ir::Elementwise{function}, inputs, input));
}

template <Function kFunction>
void read_unquantized(Lowering& lowering) {
  give_function(lowering, kFunction);
}

template <Function kFunction, StoredFunction (*kStored)(const Encodings&)>
void read_function(Lowering& lowering) {
  if (!give_table(lowering, kStored)) give_function(lowering, kFunction);
}

void give_relu(Lowering& lowering, RealRange range) {
  if (!give_table(lowering,
                  [&](const Encodings& encodings) { return stored::relu(encodings, range); }))
    lowering.give(clamp(lowering, lowering.input(), range));
}

void read_leaky_relu(Lowering& lowering) {
  const float alpha = lowering.options<LeakyReluOptions>().alpha;
  if (!give_table(lowering,
                  [&](const Encodings& encodings) { return stored::leaky_relu(encodings, alpha); }))
    give_function(lowering, Function::kLeakyRelu, alpha);
}

void read_gelu(Lowering& lowering) {
  const bool by_tanh = lowering.options<GeluOptions>().approximate;
  const auto gelu = [by_tanh](float x) {
    constexpr auto kRootOfTwoOverPi =
        static_cast<float>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
    return 0.5F * x *
           (by_tanh ? 1 + std::tanh(kRootOfTwoOverPi * (x + 0.044715F * x * x * x))
                    : std::erfc(x * (-std::numbers::sqrt2_v<float> / 2)));
  };
  if (!give_table(lowering,
                  [&](const Encodings& encodings) { return stored::sampled(encodings, gelu); }))
    give_function(lowering, by_tanh ? Function::kGeluByTanh : Function::kGelu);
}

void read_negate(Lowering& lowering) {
  const auto negate = [](const Encodings& encodings) -> StoredFunction {
    // LiteRT has no uint8 form, so this is the plain meaning.
    if (encodings.input.type == ElementType::kUint8)
      return stored::sampled(encodings, std::negate<float>());
    // It negates the stored value, whatever the scales, and the lowest one wraps.
    return [lowest = numeric::range_of(encodings.input.type).lowest](int32_t value) {
      return value == lowest ? value : -value;
    };
  };
  if (!give_table(lowering, negate)) give_function(lowering, Function::kNegate);
}

void read_square(Lowering& lowering) {
  const Value input = lowering.input();
  expect_type(input, ElementType::kFloat32);
  lowering.give(lowering.apply(ir::Elementwise{Function::kMultiply}, {input, input}));
}

StoredFunction exponential(const Encodings& encodings) {
  return stored::sampled(encodings, [](float x) { return std::exp(x); });
}

constexpr NamedReader kReaders[] = {
    {"ABS", read_function<Function::kAbs, stored::absolute>},
    {"CEIL", read_unquantized<Function::kCeil>},
    {"COS", read_unquantized<Function::kCos>},
    {"EXP", read_function<Function::kExp, exponential>},
    {"FLOOR", read_unquantized<Function::kFloor>},
    {"GELU", read_gelu},
    {"HARD_SWISH", read_function<Function::kHardSwish, stored::hard_swish>},
    {"LEAKY_RELU", read_leaky_relu},
    {"LOG", read_function<Function::kLog, stored::logarithm>},
    {"LOGICAL_NOT", read_unquantized<Function::kLogicalNot>},
    {"LOGISTIC", read_function<Function::kLogistic, stored::logistic>},
    {"NEG", read_negate},
    {"RELU", [](Lowering& lowering) { give_relu(lowering, {.min = 0}); }},
    {"RELU6",
     [](Lowering& lowering) {
       give_relu(lowering, {0, 6});
     }},
    {"RELU_0_TO_1",
     [](Lowering& lowering) {
       give_relu(lowering, {0, 1});
     }},
    {"RELU_N1_TO_1",
     [](Lowering& lowering) {
       give_relu(lowering, {-1, 1});
     }},
    {"ROUND", read_unquantized<Function::kRound>},
    {"RSQRT", read_function<Function::kRsqrt, stored::reciprocal_root>},
    {"SIN", read_unquantized<Function::kSin>},
    {"SQRT", read_function<Function::kSqrt, stored::root>},
    {"SQUARE", read_square},
    {"TANH", read_function<Function::kTanh, stored::tanh>},
};

}  // namespace

std::span<const NamedReader> activation_readers() { return kReaders; }

}  // namespace npuforge::tflite
