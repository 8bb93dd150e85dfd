// Factors and offsets for each channel between a Dequantize and a Quantize, as of a batch
// normalisation that follows no layer, become a depthwise layer with one tap.
#include <algorithm>
#include <cmath>

#include "compiler/rewrites/patterns.h"
#include "compiler/rewrites/rewrites.h"

namespace npuforge::compiler {
namespace {

constexpr int kMaxLength = 4;

/// `id` in terms of what lies before a chain of Affines. Empty
/// for one operator with a quantised constant, which can be joined as it is.
std::optional<Affine> chain_to(const Editor& editor, TensorId id) {
  const size_t channels = editor[id].shape.back();
  Affine whole{id, std::vector(channels, 1.0F), std::vector(channels, 0.0F)};
  bool needs_layer = false;
  for (int length = 0; length < kMaxLength; ++length) {
    const Operator* op = editor.sole_producer(whole.input);
    const std::optional<Affine> link = Affine::of(editor, op);
    if (!link) break;
    for (size_t i = 0; i < channels; ++i) {
      whole.offsets[i] += whole.factors[i] * link->offsets[i % link->offsets.size()];
      whole.factors[i] *= link->factors[i % link->factors.size()];
      if (!std::isfinite(whole.offsets[i] + whole.factors[i])) return std::nullopt;
    }
    whole.input = link->input;
    needs_layer = length > 0 || is_function(op, ir::Function::kDivide) ||
                  !quantized_constant(editor, op->inputs[op->inputs[0] == link->input ? 1 : 0]);
  }
  return needs_layer ? std::optional(whole) : std::nullopt;
}

/// Each weight is 127 or -127 steps, unless those would be finer than `finest`.
ir::Tensor stored_weights(const std::string& name, std::span<const float> factors, float finest) {
  ir::Tensor weights{
      name, ElementType::kInt8, {1, 1, static_cast<int32_t>(factors.size()), 1}, {.axis = 2}};
  std::vector<uint8_t> bytes;
  for (const float factor : factors) {
    const float scale = std::max(std::abs(factor) / INT8_MAX, finest);
    weights.quantization.scales.push_back(scale);
    weights.quantization.zero_points.push_back(0);
    bytes.push_back(static_cast<uint8_t>(std::lround(factor / scale)));
  }
  weights.constant = base::SharedBytes(std::move(bytes));
  return weights;
}

}  // namespace

void make_layers_of_affines(Editor& editor) {
  editor.sweep([&](const Operator& op) {
    const ir::Tensor& result = editor[op.outputs[0]];
    const Operator* last = editor.sole_producer(op.inputs[0]);
    if (!quantizes_floats(editor, op) || result.shape.empty() || !last ||
        !Affine::of(editor, last) || !editor.can_spend(4 * sizeof(float) * result.shape.back())) {
      return;
    }
    const std::optional<Affine> affine = chain_to(editor, op.inputs[0]);
    const std::optional<TensorId> stored =
        affine ? stored_form(editor, affine->input) : std::nullopt;
    if (!stored) return;
    // With these steps a weight's rounding moves the result by 1/512 of a step at most.
    const float finest = result.scale() / editor[*stored].scale() * 0x1p-16F;
    if (!std::isnormal(finest)) return;

    const int32_t channels = result.shape.back();
    const ir::Shape row{1, 1, static_cast<int32_t>(result.elements() / channels), channels};
    const ir::Tensor real{last->name};
    const auto dequantized = [&](TensorId id) {
      return editor.emit(*last, ir::Dequantize{}, {id}, real);
    };
    const TensorId zero = editor.add_constant(float_constant(last->name, {}, std::array{0.0F}));
    const TensorId sums = editor.emit(
        *last, ir::Convolution{ir::Convolution::Form::kDepthwise, {1, 1}, {1, 1}, {0, 0}, {0, 0}},
        {dequantized(
             reshaped(editor, *last, *stored, result.shape.size() == 4 ? result.shape : row)),
         dequantized(editor.add_constant(stored_weights(last->name, affine->factors, finest))),
         editor.add_constant(float_constant(last->name, {channels}, affine->offsets)), zero, zero},
        real);
    const TensorId id = editor.emit(op, op.operation, {sums}, result);
    editor.replace(op, reshaped(editor, *last, id, result.shape));
  });
}

}  // namespace npuforge::compiler
