// Operators whose every result depends on one element of each input.
#include <cmath>

#include "formats/onnx/call.h"

namespace npuforge::onnx {
namespace {

using enum ElementType;
using enum ir::Function;

template <ir::Function kFunction>
Value read_unary(Call& call) {
  return compute(kFunction, {call.input()});
}

template <ir::Function kFunction>
Value read_binary(Call& call) {
  return compute(kFunction, {call.input(0), call.input(1)});
}

template <ir::Function kFunction>
Value read_mirrored(Call& call) {
  return compute(kFunction, {call.input(1), call.input(0)});
}

template <ir::Function kFunction>
Value read_extreme(Call& call) {
  Value result = call.input();
  for (size_t i = 1; i < call.inputs.size(); ++i)
    result = compute(kFunction, {result, call.input(i)});
  return result;
}

Value read_sum(Call& call) {
  Value sum = call.input();
  for (size_t i = 1; i < call.inputs.size(); ++i) sum = sum + call.input(i);
  return sum;
}

Value read_power(Call& call) {
  const Value base = call.input();
  const ElementType type = base.is_float() ? kFloat32 : kFloat64;
  return cast(compute(kPower, {convert(base, type), convert(call.input(1), type)}), base.type);
}

Value read_modulo(Call& call) {
  if (!call.flag("fmod")) return read_binary<kFloorModulo>(call);
  const Value dividend = call.input();
  const Value divisor = call.input(1);
  // A Graph has no remainder of 64 bits.
  return dividend.is_float() ? read_binary<kRemainder>(call)
                             : dividend - dividend / divisor * divisor;
}

Value read_clip(Call& call) {
  Value value = call.input();
  const auto bound = [&](const char* name, size_t index, double otherwise) {
    return call.has_input(index) ? computed(call.input(index))
                                 : scalar_like(value, call.real(name, otherwise));
  };
  const Value lowest = bound("min", 1, -HUGE_VAL);
  const Value highest = bound("max", 2, HUGE_VAL);
  if (lowest.is_known() && highest.is_known() && real_in(lowest) <= real_in(highest))
    return compute(kClamp, {value, lowest, highest});
  return compute(kMinimum, {compute(kMaximum, {value, reshape(lowest, {})}), reshape(highest, {})});
}

Value with_alpha(ir::Function function, const Value& value, double alpha) {
  return compute(function, {value, scalar_like(value, alpha)});
}

Value read_leaky_relu(Call& call) {
  return with_alpha(kLeakyRelu, call.input(), call.real("alpha", 0.01));
}

Value read_selu(Call& call) {
  return with_alpha(kElu, call.input(), call.real("alpha", 1.67326319217681884765625)) *
         call.real("gamma", 1.05070102214813232421875);
}

Value read_celu(Call& call) {
  const double alpha = call.real("alpha", 1);
  const Value value = call.input();
  return select(greater(value, scalar_like(value, 0)), value,
                (compute(kExp, {value / alpha}) + -1) * alpha);
}

Value read_gelu(Call& call) {
  const bool by_tanh = call.choice("approximate", {"none", "tanh"}) == "tanh";
  return compute(by_tanh ? kGeluByTanh : kGelu, {call.input()});
}

template <ir::Function kFunction>
Value read_biased(Call& call) {
  return compute(kFunction, {call.has_input(1) ? call.input() + call.input(1) : call.input()});
}

Value swish(const Value& value, double alpha) {
  return alpha == 1 ? compute(kSwish, {value}) : value * compute(kLogistic, {value * alpha});
}

Value read_hard_sigmoid(Call& call) {
  return clamp(call.input() * call.real("alpha", 0.2) + call.real("beta", 0.5), 0, 1);
}

Value read_thresholded_relu(Call& call) {
  const Value value = call.input();
  return select(greater(value, scalar_like(value, call.real("alpha", 1))), value,
                scalar_like(value, 0));
}

Value read_is_infinite(Call& call) {
  const Value value = call.input();
  // Nothing equals NaN.
  const auto is = [&](const char* name, double infinity) {
    return compute(kEqual, {value, scalar_like(value, call.flag(name, true) ? infinity : NAN)});
  };
  const Value negative = is("detect_negative", -HUGE_VAL);
  return compute(kOr, {negative, is("detect_positive", HUGE_VAL)});
}

Value read_dropout(Call& call) {
  const Value value = call.input();
  if (call.has_input(2) && integer_in(call.input(2)) != 0 &&
      (!call.has_input(1) || real_in(call.input(1)) != 0))
    base::reject("training mode is not supported; export the model for inference");
  if (call.wants(1))
    call.give(1, expand(call.builder.scalar(call.opset < 10 ? value.type : kBool, 1), value.shape));
  return value;
}

constexpr NamedReader kReaders[] = {
    {"Abs", read_unary<kAbs>},
    {"Add", [](Call& call) { return call.input(0) + call.input(1); }},
    {"And", read_binary<kAnd>},
    {"Atan", read_unary<kAtan>},
    {"BitwiseAnd", read_binary<kAnd>},
    {"BitwiseNot", read_unary<kBitwiseNot>},
    {"BitwiseOr", read_binary<kOr>},
    {"BitwiseXor", read_binary<kXor>},
    {"Cast",
     [](Call& call) {
       return cast(call.input(), computed_type(element_type(call.integer("to"))));
     }},
    {"CastLike", [](Call& call) { return cast(call.input(), call.input(1).type); }},
    {"Ceil", read_unary<kCeil>},
    {"Celu", read_celu},
    {"Clip", read_clip},
    {"Cos", read_unary<kCos>},
    {"Div", read_binary<kDivide>},
    {"Dropout", read_dropout},
    {"Elu", [](Call& call) { return with_alpha(kElu, call.input(), call.real("alpha", 1)); }},
    {"Equal", read_binary<kEqual>},
    {"Erf", read_unary<kErf>},
    {"Exp", read_unary<kExp>},
    {"Floor", read_unary<kFloor>},
    {"GeGLU", [](Call& call) { return read_gelu(call) * call.input(1); }},
    {"Gelu", read_gelu},
    {"Greater", read_binary<kGreater>},
    {"GreaterOrEqual", read_binary<kGreaterEqual>},
    {"HardSigmoid", read_hard_sigmoid},
    {"HardSwish", read_unary<kHardSwish>},
    {"Identity", [](Call& call) { return call.input(); }},
    {"IsInf", read_is_infinite},
    {"IsNaN",
     [](Call& call) {
       return compute(kLogicalNot, {compute(kEqual, {call.input(), call.input()})});
     }},
    {"LeakyRelu", read_leaky_relu},
    {"Less", read_mirrored<kGreater>},
    {"LessOrEqual", read_mirrored<kGreaterEqual>},
    {"Log", read_unary<kLog>},
    {"Max", read_extreme<kMaximum>},
    {"Mean", [](Call& call) { return read_sum(call) / static_cast<double>(call.inputs.size()); }},
    {"Min", read_extreme<kMinimum>},
    {"Mish",
     [](Call& call) { return call.input() * compute(kTanh, {read_unary<kSoftplus>(call)}); }},
    {"Mod", read_modulo},
    {"Mul", read_binary<kMultiply>},
    {"Neg", [](Call& call) { return -call.input(); }},
    {"Not", read_unary<kLogicalNot>},
    {"Or", read_binary<kOr>},
    {"PRelu", read_binary<kLeakyRelu>},
    {"Pow", read_power},
    {"Reciprocal", read_unary<kReciprocal>},
    {"Relu", [](Call& call) { return clamp(call.input(), 0, HUGE_VAL); }},
    {"Round", read_unary<kRound>},
    {"Selu", read_selu},
    {"Sigmoid", read_unary<kLogistic>},
    {"Sign", read_unary<kSign>},
    {"Sin", read_unary<kSin>},
    {"Softplus", read_unary<kSoftplus>},
    {"Softsign", [](Call& call) { return call.input() / (read_unary<kAbs>(call) + 1); }},
    {"Sqrt", read_unary<kSqrt>},
    {"Sub", read_binary<kSubtract>},
    {"Sum", read_sum},
    {"SwiGLU",
     [](Call& call) { return swish(call.input(), call.real("alpha", 1)) * call.input(1); }},
    {"Swish", [](Call& call) { return swish(call.input(), call.real("alpha", 1)); }},
    {"Tan", read_unary<kTan>},
    {"Tanh", read_unary<kTanh>},
    {"ThresholdedRelu", read_thresholded_relu},
    {"Where", [](Call& call) { return select(call.input(0), call.input(1), call.input(2)); }},
    {"Xor", read_binary<kXor>},
    {"com.microsoft.BiasGelu", read_biased<kGelu>},
    {"com.microsoft.FastGelu", read_biased<kGeluByTanh>},
    {"com.microsoft.Gelu", read_unary<kGelu>},
    {"com.microsoft.QuickGelu",
     [](Call& call) { return swish(call.input(), call.real("alpha", 1.702)); }},
};

}  // namespace

std::span<const NamedReader> elementwise_readers() { return kReaders; }

}  // namespace npuforge::onnx
