#include "formats/tosa_import/bounds.h"

namespace npuforge::tosa {
namespace {

using enum ir::Function;
using ir::TensorId;

double smallest_normal(ElementType type) {
  if (type == ElementType::kFloat8E4m3) return 0x1p-6;
  return type == ElementType::kFloat16 || type == ElementType::kFloat8E5m2 ? 0x1p-14 : 0x1p-126;
}

class Bounds {
 public:
  explicit Bounds(Emitter& emitter) : emitter_(emitter) {}

  TensorId number(double value) { return emitter_.scalar(ElementType::kFloat64, value); }
  TensorId map(ir::Function function, std::vector<TensorId> operands) {
    return emitter_.apply(ir::Elementwise{function}, std::move(operands));
  }
  TensorId magnitude(TensorId values) { return map(kAbs, {values}); }
  TensorId scaled(double factor, TensorId values) {
    return map(kMultiply, {values, number(factor)});
  }
  TensorId sum(TensorId first, TensorId second) {
    return emitter_.apply(ir::Add{}, {first, second});
  }
  TensorId one_more(TensorId values) { return sum(values, number(1)); }

  /// An implementation may flush subnormal values, so none counts as smaller than a normal one.
  TensorId normal_magnitude(TensorId values, ElementType declared) {
    return map(kMaximum, {magnitude(values), number(smallest_normal(declared))});
  }

  TensorId zero_where_zero(TensorId tested, TensorId values) {
    const TensorId zero = number(0);
    const TensorId is_zero =
        emitter_.apply(ir::Elementwise{kEqual}, {tested, zero}, ElementType::kBool);
    return emitter_.apply(ir::Elementwise{kSelect}, {is_zero, zero, values}, ElementType::kFloat64);
  }

  /// Every element becomes the largest one.
  TensorId levelled(TensorId values) {
    const ir::Shape shape = emitter_.tensor(values).shape;
    const auto count = static_cast<int32_t>(ir::element_count(shape));
    const TensorId line = emitter_.apply(ir::Reshape{{count}}, {values});
    const TensorId largest = emitter_.apply(ir::Reduce{ir::Reduce::Fold::kMaximum}, {line});
    return emitter_.apply(ir::Reshape{shape}, {emitter_.apply(ir::Tile{{count}}, {largest})});
  }

  TensorId constant_like(TensorId values, double value) {
    const ir::Shape shape = emitter_.tensor(values).shape;
    return emitter_.apply(ir::Tile{shape}, {emitter_.apply(ir::Reshape{ir::Shape(shape.size(), 1)},
                                                           {number(value)})});
  }

 private:
  Emitter& emitter_;
};

/// The whole error that is allowed, which is that of computing exp(y * log(x)) in `type`.
TensorId bound_of_power(ElementType type, TensorId x, TensorId y, Bounds& bounds) {
  const bool is_single = type == ElementType::kFloat32;
  const double epsilon = is_single ? 0x1p-23 : type == ElementType::kFloat16 ? 0x1p-10 : 0x1p-7;
  const TensorId product = bounds.map(kMultiply, {bounds.map(kLog, {x}), y});
  const TensorId product_error = bounds.scaled(
      epsilon, bounds.map(kMaximum, {bounds.scaled(5.5, bounds.normal_magnitude(product, type)),
                                     bounds.scaled(0.55, bounds.magnitude(y))}));
  // e^t - 1 is tanh(t / 2) * (e^t + 1), which keeps its digits for a small t.
  const TensorId growth =
      bounds.map(kMultiply, {bounds.map(kTanh, {bounds.scaled(0.5, product_error)}),
                             bounds.one_more(bounds.map(kExp, {product_error}))});
  const TensorId power = bounds.map(kPower, {x, y});
  const TensorId units =
      bounds.sum(bounds.scaled(2, bounds.magnitude(bounds.sum(product, product_error))),
                 bounds.number(is_single ? 3 : 1));
  const TensorId error = bounds.sum(
      bounds.map(kMultiply, {power, growth}),
      bounds.scaled(epsilon, bounds.map(kMultiply, {bounds.normal_magnitude(power, type), units})));
  return bounds.zero_where_zero(x, bounds.zero_where_zero(y, error));
}

std::optional<TensorId> bound_of_function(const Call& call, std::span<const TensorId> inputs,
                                          Bounds& bounds) {
  const TensorId x = inputs[0];
  // clang-format off
  switch (call.op.op) {
    case Op::kExp: return bounds.scaled(2, bounds.magnitude(x));
    case Op::kSigmoid: return bounds.scaled(2, bounds.one_more(bounds.magnitude(x)));
    case Op::kTanh: return bounds.scaled(8, bounds.magnitude(x));
    case Op::kLog: return bounds.constant_like(x, 5);
    case Op::kSin: return x;
    case Op::kCos: return bounds.one_more(bounds.magnitude(x));
    case Op::kPow: return bound_of_power(call.input().type, x, inputs[1], bounds);
    default: return std::nullopt;
  }
  // clang-format on
}

/// How many of the first inputs go into sums, and how many of those are data and not weights.
struct Terms {
  size_t operands = 0;
  size_t levelled = 0;
};

Terms terms_of(const Operator& op) {
  const size_t global = op.attributes.local_bound ? 0 : 1;
  // clang-format off
  switch (op.op) {
    using enum Op;
    case kConv2d: case kConv3d: case kDepthwiseConv2d: case kTransposeConv2d: return {3, global};
    case kFft2d: return {2, 2 * global};
    case kRfft2d: return {1, global};
    case kMatmul: return {2};
    case kAvgPool2d: case kReduceSum: return {1};
    default: return {};
  }
  // clang-format on
}

}  // namespace

void rewrite_for_bounds(const Call& call, ir::Operator& op, Emitter& emitter) {
  if (call.inputs.empty() || !numeric::is_float(call.input().type)) return;
  Bounds bounds(emitter);
  if (const std::optional<TensorId> bound = bound_of_function(call, op.inputs, bounds)) {
    op.operation = ir::Identity{};
    op.inputs = {*bound};
    return;
  }
  const Terms terms = terms_of(call.op);
  for (size_t i = 0; i < terms.operands; ++i)
    op.inputs[i] = bounds.normal_magnitude(op.inputs[i], call.input(i).type);
  for (size_t i = 0; i < terms.levelled; ++i) op.inputs[i] = bounds.levelled(op.inputs[i]);
  if (auto* fourier = std::get_if<ir::Fourier>(&op.operation)) fourier->magnitudes = true;
}

}  // namespace npuforge::tosa
