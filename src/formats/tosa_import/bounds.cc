#include "formats/tosa_import/bounds.h"

namespace npuforge::tosa {
namespace {

using enum ir::Function;
using ir::TensorId;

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
  TensorId one_more(TensorId values) { return emitter_.apply(ir::Add{}, {values, number(1)}); }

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

std::optional<TensorId> bound_of_function(Op op, std::span<const TensorId> inputs, Bounds& bounds) {
  const TensorId x = inputs[0];
  // clang-format off
  switch (op) {
    case Op::kExp: return bounds.scaled(2, bounds.magnitude(x));
    case Op::kSigmoid: return bounds.scaled(2, bounds.one_more(bounds.magnitude(x)));
    case Op::kTanh: return bounds.scaled(8, bounds.magnitude(x));
    case Op::kLog: return bounds.constant_like(x, 5);
    case Op::kSin: return x;
    case Op::kCos: return bounds.one_more(bounds.magnitude(x));
    case Op::kPow:
      return bounds.scaled(7.5, bounds.magnitude(bounds.map(kMultiply, {bounds.map(kLog, {bounds.magnitude(x)}), inputs[1]})));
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
  if (const std::optional<TensorId> bound = bound_of_function(call.op.op, op.inputs, bounds)) {
    op.operation = ir::Identity{};
    op.inputs = {*bound};
    return;
  }
  const Terms terms = terms_of(call.op);
  for (size_t i = 0; i < terms.operands; ++i) op.inputs[i] = bounds.magnitude(op.inputs[i]);
  for (size_t i = 0; i < terms.levelled; ++i) op.inputs[i] = bounds.levelled(op.inputs[i]);
  if (auto* fourier = std::get_if<ir::Fourier>(&op.operation)) fourier->magnitudes = true;
}

}  // namespace npuforge::tosa
