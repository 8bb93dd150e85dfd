#include "api/convert/layer.h"
#include "api/convert/quantization.h"
#include "api/convert/softmax.h"

namespace npuforge::convert {
namespace {

using enum ElementType;

Value sum_of_rows(Arithmetic& math, const Value& values) {
  return math.reduce(Op::kReduceSum, values, values.shape.size() - 1);
}

Value rows_of(const Layer& layer) {
  return layer.shape().empty() ? layer.math.reshape(layer.input(0), {1}) : layer.input(0);
}

Value mean(const Layer& layer, const ir::Mean& operation) {
  Arithmetic& math = layer.math;
  const ir::Node& node = layer.node;
  const bool is_float = layer.type() == kFloat32;
  Value sums = is_float ? layer.input(0)
                        : math.rescale(layer.input(0), side_of(node.input()), kUnitRescale, {});
  for (const int32_t axis : operation.axes) sums = math.reduce(Op::kReduceSum, sums, axis);
  if (!is_float) return requantize(math, sums, operation.epilogue, node.output());
  return math.multiply(sums, static_cast<double>(node.output().elements()) /
                                 static_cast<double>(node.input().elements()));
}

Value reduce(const Layer& layer, const ir::Reduce& operation) {
  using enum ir::Reduce::Fold;
  Arithmetic& math = layer.math;
  const Value values = layer.input(0);
  if (operation.fold == kSum || operation.fold == kProduct) {
    const Op op = operation.fold == kSum ? Op::kReduceSum : Op::kReduceProduct;
    return math.narrow(math.reduce(op, math.widen(values, layer.type()), operation.axis),
                       layer.type());
  }
  const bool is_largest = operation.fold == kMaximum;
  if (values.type == kBool)
    return math.reduce(is_largest ? Op::kReduceAny : Op::kReduceAll, values, operation.axis);
  return math.reduce(is_largest ? Op::kReduceMax : Op::kReduceMin, values, operation.axis,
                     operation.ignore_nan);
}

Value arg_max(const Layer& layer, const ir::ArgMax& operation) {
  Arithmetic& math = layer.math;
  Value values = layer.input(0);
  if (values.type == kInt32) {  // which ARGMAX does not take
    values = math.binary(Op::kEqual, values, math.reduce(Op::kReduceMax, values, operation.axis));
  }
  if (values.type == kBool) values = math.cast(values, kInt8);
  const bool ignores_nan = operation.ignore_nan && numeric::is_float(values.type);
  return math.apply(Op::kArgmax, {values}, kInt32, layer.shape(),
                    {.axis = operation.axis, .nan_mode = nan_mode(ignores_nan)});
}

Written softmax(const Layer& layer, float beta) {
  if (layer.type() == kInt16) return std::nullopt;
  if (layer.type() == kFloat32) return softmax_of_floats(layer.math, rows_of(layer), beta);
  return softmax_of_bytes(layer.math, rows_of(layer), double{beta} * layer.node.input().scale());
}

Value normalize_length(const Layer& layer) {
  constexpr double kLeastSquares = 1e-12;
  Arithmetic& math = layer.math;
  const Value values = rows_of(layer);
  const Value squares = sum_of_rows(math, math.multiply(values, values));
  return math.multiply(values,
                       math.unary(Op::kRsqrt, math.binary(Op::kMaximum, squares, kLeastSquares)));
}

Value normalize_layer(const Layer& layer, const ir::LayerNormalize& operation) {
  Arithmetic& math = layer.math;
  Value values = rows_of(layer);
  const auto mean_of = [&](const Value& terms) {
    return math.multiply(sum_of_rows(math, terms), 1.0 / terms.shape.back());
  };
  if (operation.centered) values = math.binary(Op::kSub, values, mean_of(values));
  const Value variance =
      math.binary(Op::kAdd, mean_of(math.multiply(values, values)), operation.epsilon);
  values = math.multiply(values, math.unary(Op::kRsqrt, variance));
  values = math.multiply(values, layer.input(1));
  return math.binary(Op::kAdd, values, layer.input(2));
}

Value multiply_matrices(const Layer& layer) {
  Arithmetic& math = layer.math;
  return math.apply(Op::kMatmul,
                    {layer.input(0), layer.input(1), math.reshape(layer.input(2), {1}),
                     math.reshape(layer.input(3), {1})},
                    layer.node.output().type, layer.shape());
}

Value attend(const Layer& layer, const ir::Attention& attention) {
  Arithmetic& math = layer.math;
  const int32_t batch = layer.shape()[0];
  const int32_t rows = layer.shape()[1];
  const int32_t heads = attention.heads;
  const std::vector<int32_t> swap_heads{0, 2, 1, 3};
  const auto by_head = [&](size_t input, const std::vector<int32_t>& order) {
    const Value tokens = layer.input(input);
    const Value moved = math.transpose(
        math.reshape(tokens, {batch, tokens.shape[1], heads, tokens.shape[2] / heads}), order);
    return math.reshape(moved, {batch * heads, moved.shape[2], moved.shape[3]});
  };
  const Value queries = math.multiply(by_head(0, swap_heads), attention.scale);
  Value scores = math.product(queries, by_head(1, {0, 2, 3, 1}));
  if (layer.node.op().inputs.size() == 4) {
    const Value apart = math.reshape(scores, {batch, heads, rows, scores.shape[2]});
    scores = math.reshape(math.binary(Op::kAdd, apart, layer.input(3)), scores.shape);
  }
  Value weights = softmax_of_floats(math, scores, 1);
  if (attention.ignore_nan) {
    const Value is_number = math.binary(Op::kEqual, weights, weights);
    weights = math.select(is_number, weights, math.like(weights, 0));
  }
  const Value mixed = math.product(weights, by_head(2, swap_heads));
  return math.transpose(math.reshape(mixed, {batch, heads, rows, mixed.shape[2]}), swap_heads);
}

}  // namespace

Written write_rows(const Layer& layer) {
  const ir::Node& node = layer.node;
  if (const auto* operation = node.as<ir::Mean>()) return mean(layer, *operation);
  if (const auto* operation = node.as<ir::Reduce>()) return reduce(layer, *operation);
  if (const auto* operation = node.as<ir::ArgMax>()) return arg_max(layer, *operation);
  if (const auto* operation = node.as<ir::Softmax>()) return softmax(layer, operation->beta);
  if (const auto* operation = node.as<ir::LayerNormalize>())
    return normalize_layer(layer, *operation);
  if (const auto* operation = node.as<ir::Attention>()) return attend(layer, *operation);
  if (node.as<ir::L2Normalize>() && layer.type() == kFloat32) return normalize_length(layer);
  if (node.as<ir::MatrixProduct>() && node.output().type != kInt48) return multiply_matrices(layer);
  return std::nullopt;
}

}  // namespace npuforge::convert
