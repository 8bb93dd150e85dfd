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

/// How often the square that is `id` reads `x`. Zero if it is no square of it.
int64_t reads_for_square(const Editor& editor, TensorId id, TensorId x) {
  const Operator* op = editor.sole_producer(id);
  if (is_power(editor, op, 2) && op->inputs[0] == x) return 1;
  return is_function(op, Function::kMultiply) && op->inputs == std::vector{x, x} ? 2 : 0;
}

/// `op` divides `x` by the root of `radicand`.
bool normalize(Editor& editor, const Operator& op, TensorId x, std::optional<TensorId> radicand) {
  const std::optional<Affine> sum =
      radicand ? Affine::of(editor, editor.sole_producer(*radicand)) : std::nullopt;
  if (!sum || sum->factors != std::vector{1.0F} || sum->offsets[0] < 0) return false;
  const std::optional<TensorId> squares = row_mean_of(editor, editor.sole_producer(sum->input));
  const int64_t reads = squares ? reads_for_square(editor, *squares, x) : 0;
  const ir::Shape& shape = editor[x].shape;
  if (reads == 0 || shape.empty() || shape != editor[op.outputs[0]].shape ||
      editor[*squares].shape != shape || !editor.can_spend(2 * sizeof(float) * shape.back())) {
    return false;
  }
  const Operator* difference = editor.producer(x);
  const bool centered =
      is_function(difference, Function::kSubtract) && editor.readers(x) == reads + 1 &&
      row_mean_of(editor, editor.sole_producer(difference->inputs[1])) == difference->inputs[0];
  const auto filled = [&](float value) {
    return editor.add_constant(
        float_constant(op.name, {shape.back()}, std::vector(shape.back(), value)));
  };
  editor.rewrite(op, fused_origin(op, centered ? "LayerNormalization" : "RMSNormalization"),
                 ir::LayerNormalize{sum->offsets[0], centered},
                 {centered ? difference->inputs[0] : x, filled(1), filled(0)});
  return true;
}

}  // namespace

void find_normalizations(Editor& editor) {
  editor.sweep([&](const Operator& op) {
    const std::vector<TensorId>& inputs = op.inputs;
    if (editor[op.outputs[0]].type != ElementType::kFloat32) return;
    if (is_function(&op, Function::kDivide))
      normalize(editor, op, inputs[0], under_root(editor, inputs[1]));
    if (is_function(&op, Function::kMultiply) &&
        !normalize(editor, op, inputs[0], under_inverse_root(editor, inputs[1]))) {
      normalize(editor, op, inputs[1], under_inverse_root(editor, inputs[0]));
    }
  });
}

}  // namespace npuforge::compiler
