// A value divided by the root of its mean square over the last axis is a root-mean-square
// normalisation, and a layer normalisation if the value has just lost its mean. The gains and
// biases after it are left to `fold_into_layers`.
#include <cmath>

#include "compiler/rewrites/patterns.h"
#include "compiler/rewrites/rewrites.h"

namespace npuforge::compiler {
namespace {

using ir::Function;

bool is_power(const Editor& editor, const Operator* op, float exponent) {
  return is_function(op, Function::kPower) && scalar_of(editor, op->inputs[1]) == exponent;
}

std::optional<TensorId> under_root(const Editor& editor, TensorId id) {
  const Operator* op = editor.sole_producer(id);
  if (!is_function(op, Function::kSqrt) && !is_power(editor, op, 0.5F)) return std::nullopt;
  return op->inputs[0];
}

std::optional<TensorId> under_inverse_root(const Editor& editor, TensorId id) {
  const Operator* op = editor.sole_producer(id);
  if (is_function(op, Function::kRsqrt) || is_power(editor, op, -0.5F)) return op->inputs[0];
  if (is_function(op, Function::kReciprocal)) return under_root(editor, op->inputs[0]);
  if (is_function(op, Function::kDivide) && scalar_of(editor, op->inputs[0]) == 1.0F)
    return under_root(editor, op->inputs[1]);
  return std::nullopt;
}

/// What `op` is the mean of, if that is over the last axis and keeps it.
std::optional<TensorId> row_mean_of(const Editor& editor, const Operator* op) {
  if (!op) return std::nullopt;
  const ir::Shape& shape = editor[op->outputs[0]].shape;
  if (as<ir::Reshape>(op)) op = editor.sole_producer(op->inputs[0]);
  const auto* mean = as<ir::Mean>(op);
  if (!mean) return std::nullopt;
  ir::Shape rows = editor[op->inputs[0]].shape;
  if (mean->axes != std::vector{static_cast<int32_t>(rows.size()) - 1}) return std::nullopt;
  rows.back() = 1;
  return rows == shape ? std::optional(op->inputs[0]) : std::nullopt;
}

/// The mean of the squares of `value` over the last axis, plus epsilon.
struct Spread {
  TensorId value;
  int64_t reads;  ///< of the value, to square it
  float epsilon;

  static std::optional<Spread> of(const Editor& editor, std::optional<TensorId> id) {
    const auto sum = id ? Affine::of(editor, editor.sole_producer(*id)) : std::nullopt;
    if (!sum || sum->factors != std::vector{1.0F} || sum->offsets[0] < 0) return std::nullopt;
    const std::optional<TensorId> squares = row_mean_of(editor, editor.sole_producer(sum->input));
    const Operator* square = squares ? editor.sole_producer(*squares) : nullptr;
    if (!square) return std::nullopt;
    const bool by_product =
        is_function(square, Function::kMultiply) && square->inputs[0] == square->inputs[1];
    if ((!by_product && !is_power(editor, square, 2)) ||
        editor[square->inputs[0]].shape != editor[*squares].shape) {
      return std::nullopt;
    }
    return Spread{square->inputs[0], by_product ? 2 : 1, sum->offsets[0]};
  }
};

/// It takes a tensor's own mean from it.
bool centres(const Editor& editor, const Operator* op, int64_t readers_of_mean) {
  return op && is_function(op, Function::kSubtract) &&
         editor.readers(op->inputs[1]) == readers_of_mean &&
         row_mean_of(editor, editor.producer(op->inputs[1])) == op->inputs[0];
}

/// Gains and biases have one value for all or one for each index of the last axis.
bool replace(Editor& editor, const Operator& op, TensorId x, ir::LayerNormalize operation,
             const std::vector<float>& gains, const std::vector<float>& biases) {
  const ir::Shape& shape = editor[x].shape;
  if (shape != editor[op.outputs[0]].shape || !editor.can_spend(2 * sizeof(float) * shape.back()))
    return false;
  const auto row = [&](std::vector<float> values) {
    values.resize(shape.back(), float{values[0]});
    return editor.add_constant(float_constant(op.name, {shape.back()}, values));
  };
  editor.rewrite(op,
                 fused_origin(op, operation.centered ? "LayerNormalization" : "RMSNormalization"),
                 operation, {x, row(gains), row(biases)});
  return true;
}

/// `op` divides `x` by the root of `radicand`.
bool replace_quotient(Editor& editor, const Operator& op, TensorId x,
                      std::optional<TensorId> radicand) {
  const std::optional<Spread> spread = Spread::of(editor, radicand);
  if (!spread || spread->value != x) return false;
  const Operator* difference = editor.producer(x);
  const bool centered = editor.readers(x) == spread->reads + 1 && centres(editor, difference, 1);
  return replace(editor, op, centered ? difference->inputs[0] : x, {spread->epsilon, centered}, {1},
                 {0});
}

/// The other operand of a product with `factor`.
std::optional<TensorId> cofactor(const Operator* op, TensorId factor) {
  if (!op || !is_function(op, Function::kMultiply)) return std::nullopt;
  if (op->inputs[0] == factor) return op->inputs[1];
  return op->inputs[1] == factor ? std::optional(op->inputs[0]) : std::nullopt;
}

/// TensorFlow's form: x * factor + (bias - mean * factor), with factor = gain / deviation.
bool replace_sum(Editor& editor, const Operator& op, TensorId scaled, TensorId shift) {
  const Operator* difference = editor.sole_producer(shift);
  const Operator* product = editor.sole_producer(scaled);
  if (!difference || !product || !is_function(difference, Function::kSubtract) ||
      !is_function(product, Function::kMultiply)) {
    return false;
  }
  const auto is_known_row = [&](TensorId id) { return is_known(editor, id) && is_row(editor[id]); };
  const TensorId bias = difference->inputs[0];
  for (const TensorId factor : std::span(product->inputs).first(2)) {
    const Operator* gained = editor.producer(factor);
    if (!gained || editor.readers(factor) != 2 || !is_function(gained, Function::kMultiply))
      continue;
    const size_t gain = is_known(editor, gained->inputs[0]) ? 0 : 1;
    const auto spread = Spread::of(editor, under_inverse_root(editor, gained->inputs[1 - gain]));
    if (!spread || !is_known_row(gained->inputs[gain]) || !is_known_row(bias)) continue;
    const Operator* centring = editor.producer(spread->value);
    if (!centring || !centres(editor, centring, 2) ||
        editor.readers(spread->value) != spread->reads ||
        cofactor(product, factor) != centring->inputs[0] ||
        cofactor(editor.sole_producer(difference->inputs[1]), factor) != centring->inputs[1]) {
      continue;
    }
    return replace(editor, op, centring->inputs[0], {spread->epsilon},
                   known_values(editor, gained->inputs[gain]), known_values(editor, bias));
  }
  return false;
}

}  // namespace

void find_normalizations(Editor& editor) {
  editor.sweep([&](const Operator& op) {
    if (broadcast_operands(op) != 2 || !is_float32(editor, op)) return;
    if (is_function(&op, Function::kDivide))
      replace_quotient(editor, op, op.inputs[0], under_root(editor, op.inputs[1]));
    for (const size_t i : {0, 1}) {
      const TensorId first = op.inputs[i];
      const TensorId second = op.inputs[1 - i];
      if (as<ir::Add>(&op) && replace_sum(editor, op, first, second)) return;
      if (is_function(&op, Function::kMultiply) &&
          replace_quotient(editor, op, first, under_inverse_root(editor, second))) {
        return;
      }
    }
  });
}

}  // namespace npuforge::compiler
