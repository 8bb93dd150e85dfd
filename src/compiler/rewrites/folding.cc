// What a layer can do in passing becomes part of it: the pad before it, and the factors, offsets
// and clamps after it.
#include <algorithm>
#include <cmath>

#include "compiler/layers.h"
#include "compiler/rewrites/patterns.h"
#include "compiler/rewrites/rewrites.h"

namespace npuforge::compiler {
namespace {

using Form = ir::Convolution::Form;

/// `values * factors + offsets` for each of `channels`. Any of the lists may have one entry for
/// all.
TensorId affine_constant(Editor& editor, TensorId id, const Affine& affine, int32_t channels,
                         bool with_offsets) {
  const std::vector<float> values = known_values(editor, id);
  std::vector<float> results(channels);
  for (size_t i = 0; i < results.size(); ++i) {
    const size_t index = i % affine.factors.size();
    results[i] = values[i % values.size()] * affine.factors[index] +
                 (with_offsets ? affine.offsets[index] : 0);
  }
  return editor.add_constant(float_constant(editor[id].name, {channels}, results));
}

/// With the factor of its output channel, or the one factor of all.
template <typename T>
void for_each_weight(const Operator& layer, std::span<T> weights, std::span<const float> factors,
                     const auto& change) {
  const bool depthwise = std::get<ir::Convolution>(layer.operation).form == Form::kDepthwise;
  const size_t run = depthwise ? 1 : weights.size() / factors.size();
  for (size_t start = 0; start < weights.size(); start += run) {
    const float factor = factors[start / run % factors.size()];
    for (T& weight : weights.subspan(start, run)) change(weight, factor);
  }
}

/// Quantised weights stay so, so that their layer can still be joined.
std::optional<TensorId> scaled_steps(Editor& editor, const Operator& layer,
                                     std::span<const float> factors) {
  const Operator& dequantize = *editor.producer(layer.inputs[1]);
  ir::Tensor stored = editor[dequantize.inputs[0]];
  auto& [scales, zero_points, axis] = stored.quantization;
  if (!numeric::is_8_bit(stored.type) || !editor.can_spend(stored.bytes())) return std::nullopt;
  if (factors.size() > 1) {
    const int32_t channels = as<ir::Convolution>(&layer)->form == Form::kDepthwise
                                 ? static_cast<int32_t>(stored.shape.size()) - 2
                                 : 0;
    if (stored.shape[channels] != std::ssize(factors) || (scales.size() > 1 && axis != channels))
      return std::nullopt;
    axis = channels;
    scales.resize(factors.size(), stored.scale());
    zero_points.resize(factors.size(), stored.zero_point());
  }
  // A scale cannot be negative. Inverting all bits mirrors the values and their zero point instead.
  const int32_t ends = numeric::lowest_8_bit(stored.type) + numeric::highest_8_bit(stored.type);
  for (size_t i = 0; i < scales.size(); ++i) {
    const float factor = factors[i % factors.size()];
    scales[i] *= std::abs(factor);
    if (factor < 0) zero_points[i] = ends - zero_points[i];
    if (!std::isnormal(scales[i])) return std::nullopt;
  }
  std::vector<uint8_t> bytes = base::values_of<uint8_t>(stored.constant.view());
  for_each_weight(layer, std::span(bytes), factors,
                  [](uint8_t& byte, float factor) { byte ^= factor < 0 ? 0xFF : 0; });
  stored.constant = base::SharedBytes(std::move(bytes));
  return editor.emit(dequantize, ir::Dequantize{}, {editor.add_constant(std::move(stored))},
                     editor[layer.inputs[1]]);
}

std::optional<TensorId> scaled_weights(Editor& editor, const Operator& layer,
                                       std::span<const float> factors) {
  const TensorId id = layer.inputs[1];
  if (std::ranges::count(factors, 1.0F) == std::ssize(factors)) return id;
  if (quantized_constant(editor, id)) return scaled_steps(editor, layer, factors);
  const ir::Tensor& weights = editor[id];
  if (!weights.is_constant() || !editor.can_spend(weights.bytes())) return std::nullopt;
  std::vector<float> values = known_values(editor, id);
  for_each_weight(layer, std::span(values), factors,
                  [](float& value, float factor) { value *= factor; });
  return editor.add_constant(float_constant(weights.name, weights.shape, values));
}

void fold_affine(Editor& editor, const Operator& op, const Affine& affine) {
  const Operator* layer = editor.sole_producer(affine.input);
  const auto* convolution = as<ir::Convolution>(layer);
  const ir::Shape& shape = editor[affine.input].shape;
  if ((!convolution && !as<ir::LayerNormalize>(layer)) || shape.empty() ||
      !is_float32(editor, *layer) || !is_known(editor, layer->inputs[2]) ||
      !editor.can_spend(2 * sizeof(float) * shape.back())) {
    return;
  }
  std::optional<TensorId> factors;
  if (!convolution && is_known(editor, layer->inputs[1])) {
    factors = affine_constant(editor, layer->inputs[1], affine, shape.back(), false);
  } else if (convolution && convolution->min == -HUGE_VALF && convolution->max == HUGE_VALF) {
    factors = scaled_weights(editor, *layer, affine.factors);
  }
  if (!factors) return;
  std::vector<TensorId> inputs = layer->inputs;
  inputs[1] = *factors;
  inputs[2] = affine_constant(editor, layer->inputs[2], affine, shape.back(), true);
  editor.rewrite(op, *layer, layer->operation, std::move(inputs));
}

void fold_clamp(Editor& editor, const Operator& op, std::array<float, 2> bounds) {
  const Operator* layer = editor.sole_producer(op.inputs[0]);
  // A layer's clamp lets NaN pass.
  if (!as<ir::Convolution>(layer) || as<ir::Elementwise>(&op)->ignore_nan) return;
  ir::Convolution convolution = *as<ir::Convolution>(layer);
  narrow(convolution, bounds[0], bounds[1]);
  editor.rewrite(op, *layer, convolution, layer->inputs);
}

/// A Quantize that keeps the encoding is a clamp of stored values.
void fold_stored_clamp(Editor& editor, const Operator& op) {
  const ir::Epilogue& clamp = as<ir::Quantize>(&op)->epilogue;
  const Operator* layer = editor.sole_producer(op.inputs[0]);
  if (!layer || !ir::epilogue_of(layer->operation) || clamp.rescales[0].factor() != 1) return;
  ir::Operation operation = layer->operation;
  narrow_epilogue(operation, clamp.min, clamp.max);
  editor.rewrite(op, *layer, std::move(operation), layer->inputs);
}

/// `window` is a Convolution or a Sliding, and the weights' taps start at `first_tap_axis`. It is
/// padded only as far as the taps reach, since no NPU pads further.
bool take_over_pad(const Editor& editor, const Operator& op, auto& window, size_t first_tap_axis) {
  const Operator& padding = *editor.producer(op.inputs[0]);
  const auto& [before, after] = *as<ir::Pad>(&padding);
  if (!pads_with_zeros(editor, padding) || before.front() + after.front() != 0 ||
      before.back() + after.back() != 0) {
    return false;
  }
  for (size_t axis = 0; axis < window.stride.size(); ++axis) {
    const int32_t taps = editor[op.inputs[1]].shape[first_tap_axis + axis];
    window.pad_before[axis] += before[axis + 1];
    window.pad_after[axis] += after[axis + 1];
    if (std::max(window.pad_before[axis], window.pad_after[axis]) >
        (taps - 1) * window.dilation[axis]) {
      return false;
    }
  }
  return true;
}

void fold_pad(Editor& editor, const Operator& op) {
  const Operator* pad = editor.producer(op.inputs[0]);
  if (!is_plain<ir::Pad>(editor, pad)) return;
  Operator layer = op;
  bool folds = false;
  if (auto* convolution = std::get_if<ir::Convolution>(&layer.operation)) {
    folds = convolution->form != Form::kTransposed && is_float32(editor, op) &&
            take_over_pad(editor, op, *convolution, convolution->form == Form::kDense ? 1 : 0);
  } else if (auto* dense = std::get_if<ir::Conv2d>(&layer.operation)) {
    folds = take_over_pad(editor, op, dense->sliding, 1);
  } else if (auto* depthwise = std::get_if<ir::DepthwiseConv2d>(&layer.operation)) {
    folds = take_over_pad(editor, op, depthwise->sliding, 1);
  }
  if (folds) rewrite_on(editor, op, layer, pad->inputs[0]);
}

/// The operand of a function of one value, with constants that vary along the last axis at most.
std::optional<size_t> varying_operand(const Editor& editor, const Operator& op) {
  if (!as<ir::Elementwise>(&op) && !as<ir::Add>(&op)) return std::nullopt;
  std::optional<size_t> varying;
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const ir::Tensor& input = editor[op.inputs[i]];
    if (is_known(editor, op.inputs[i]) && is_row(input) && input.shape.size() <= 4) continue;
    if (varying || input.shape != editor[op.outputs[0]].shape) return std::nullopt;
    varying = i;
  }
  return varying;
}

/// A matrix product is a Convolution and a Reshape. Its bias and activation go between the two.
void pass_reshape(Editor& editor, const Operator& op) {
  const std::optional<size_t> operand = varying_operand(editor, op);
  const Operator* reshape = operand ? editor.sole_producer(op.inputs[*operand]) : nullptr;
  if (!reshape || !as<ir::Reshape>(reshape) || !is_float32(editor, op)) return;
  const ir::Tensor& result = editor[op.outputs[0]];
  const ir::Shape& image = editor[reshape->inputs[0]].shape;
  if (image.size() != 4 || result.shape.empty() || image.back() != result.shape.back()) return;
  std::vector<TensorId> inputs = op.inputs;
  inputs[*operand] = reshape->inputs[0];
  rewrite_on(editor, op, *reshape, editor.emit(op, op.operation, std::move(inputs), result));
}

}  // namespace

void fold_into_layers(Editor& editor) {
  editor.sweep([&](const Operator& op) { pass_reshape(editor, op); });
  editor.sweep([&](const Operator& op) {
    if (const auto affine = Affine::of(editor, &op)) return fold_affine(editor, op, *affine);
    if (const auto bounds = clamp_of(editor, &op)) return fold_clamp(editor, op, *bounds);
    fold_pad(editor, op);
  });
}

void fold_into_quantized_layers(Editor& editor) {
  editor.sweep([&](const Operator& op) {
    if (is_plain<ir::Quantize>(editor, &op)) return fold_stored_clamp(editor, op);
    fold_pad(editor, op);
  });
}

}  // namespace npuforge::compiler
