#include "compiler/rewrites/patterns.h"

#include <algorithm>
#include <cmath>

#include "numeric/values.h"

namespace npuforge::compiler {
namespace {

using ir::Function;

bool all_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

std::vector<TensorId> with_first(std::vector<TensorId> inputs, TensorId first) {
  inputs[0] = first;
  return inputs;
}

}  // namespace

bool is_function(const Operator* op, Function function) {
  const auto* elementwise = as<ir::Elementwise>(op);
  return elementwise && elementwise->function == function;
}

bool is_float32(const Editor& editor, const Operator& op) {
  const auto is = [&](TensorId id) { return editor[id].type == ElementType::kFloat32; };
  return std::ranges::all_of(op.inputs, is) && is(op.outputs[0]);
}

size_t broadcast_operands(const Operator& op) {
  const ir::Node node({}, op);
  if (const auto* elementwise = node.as<ir::Elementwise>())
    return ir::traits_of(elementwise->function).operands;
  if (node.is_one_of<ir::Add, ir::Combine>()) return 2;
  return node.is_one_of<ir::Quantize, ir::Dequantize, ir::Cast, ir::Map, ir::Lookup>() ? 1 : 0;
}

bool same_encoding(const ir::Tensor& first, const ir::Tensor& second) {
  const size_t scales = first.quantization.scales.size();
  return scales <= 1 && scales == second.quantization.scales.size() &&
         first.encoding() == second.encoding();
}

const ir::Tensor* quantized_constant(const Editor& editor, TensorId id) {
  const Operator* op = editor.producer(id);
  if (!as<ir::Dequantize>(op) || !editor[op->inputs[0]].is_constant()) return nullptr;
  return &editor[op->inputs[0]];
}

std::optional<TensorId> stored_form(const Editor& editor, TensorId id) {
  const Operator* op = editor.producer(id);
  if (!as<ir::Dequantize>(op)) return std::nullopt;
  const ir::Tensor& stored = editor[op->inputs[0]];
  if (!numeric::is_8_bit(stored.type) || !stored.quantization.per_tensor()) return std::nullopt;
  return op->inputs[0];
}

bool quantizes_floats(const Editor& editor, const Operator& op) {
  return as<ir::Quantize>(&op) && editor[op.inputs[0]].type == ElementType::kFloat32;
}

ir::Epilogue narrowed(const ir::Epilogue& clamp, const ir::Tensor& result,
                      std::array<float, 2> bounds) {
  const auto stored = [&](float real) {
    const double value = double{std::nearbyint(real / result.scale())} + result.zero_point();
    return static_cast<int32_t>(std::clamp<double>(value, clamp.min, clamp.max));
  };
  return {{}, stored(bounds[0]), stored(bounds[1])};
}

bool is_row(const ir::Tensor& tensor) {
  return tensor.shape.empty() || tensor.elements() == tensor.shape.back();
}

bool pads_with_zeros(const Editor& editor, const Operator& pad) {
  return pad.inputs.size() == 1 || scalar_of(editor, pad.inputs[1]) == 0.0F;
}

bool is_known(const Editor& editor, TensorId id) {
  return editor[id].is_constant() || quantized_constant(editor, id);
}

std::vector<float> known_values(const Editor& editor, TensorId id) {
  const ir::Tensor* stored = quantized_constant(editor, id);
  if (!stored) return base::values_of<float>(editor[id].constant.view());
  const auto& [scales, zero_points, axis] = stored->quantization;
  std::vector<float> values(stored->elements());
  const size_t run =
      scales.size() > 1 ? ir::element_count({stored->shape.begin() + axis + 1, stored->shape.end()})
                        : values.size();
  std::array<double, 256> chunk{};
  for (size_t i = 0; i < values.size();) {
    const size_t count = std::min(chunk.size(), run - i % run);
    const size_t channel = i / run % scales.size();
    numeric::load_values(stored->type, stored->constant.data() + i * size_of(stored->type), count,
                         chunk.data());
    for (const double value : std::span(chunk).first(count))
      values[i++] = static_cast<float>(value - zero_points[channel]) * scales[channel];
  }
  return values;
}

std::optional<float> scalar_of(const Editor& editor, TensorId id) {
  if (editor[id].type != ElementType::kFloat32 || editor[id].elements() != 1 ||
      !is_known(editor, id)) {
    return std::nullopt;
  }
  return known_values(editor, id)[0];
}

std::optional<std::array<float, 2>> clamp_of(const Editor& editor, const Operator* op) {
  const bool has_max = is_function(op, Function::kMinimum) || is_function(op, Function::kClamp);
  const bool has_min = is_function(op, Function::kMaximum) || is_function(op, Function::kClamp);
  if (!has_min && !has_max) return std::nullopt;
  const std::optional<float> min = has_min ? scalar_of(editor, op->inputs[1]) : -HUGE_VALF;
  const std::optional<float> max = has_max ? scalar_of(editor, op->inputs.back()) : HUGE_VALF;
  if (!min || !max || !(*min <= *max) ||
      editor[op->inputs[0]].shape != editor[op->outputs[0]].shape) {
    return std::nullopt;
  }
  return std::array{*min, *max};
}

std::optional<Affine> Affine::of(const Editor& editor, const Operator* op) {
  const bool subtracts = is_function(op, Function::kSubtract);
  const bool divides = is_function(op, Function::kDivide);
  const bool shifts = subtracts || as<ir::Add>(op);
  if (!shifts && !divides && !is_function(op, Function::kMultiply)) return std::nullopt;
  const bool swapped = !is_known(editor, op->inputs[1]);
  const TensorId input = op->inputs[swapped ? 1 : 0];
  const TensorId constant = op->inputs[swapped ? 0 : 1];
  const ir::Tensor& result = editor[op->outputs[0]];
  if (result.type != ElementType::kFloat32 || editor[input].type != result.type ||
      editor[input].shape != result.shape || !is_known(editor, constant) ||
      !is_row(editor[constant]) || (divides && swapped)) {
    return std::nullopt;
  }
  Affine affine{input};
  for (const float value : known_values(editor, constant)) {
    const float sign = subtracts ? -1 : 1;
    affine.factors.push_back(shifts ? (swapped ? sign : 1) : divides ? 1 / value : value);
    affine.offsets.push_back(shifts ? (swapped ? value : sign * value) : 0);
  }
  if (!all_finite(affine.factors) || !all_finite(affine.offsets)) return std::nullopt;
  return affine;
}

Operator fused_origin(const Operator& part, std::string_view type) {
  std::string name = part.name;
  const size_t last = name.rfind('/') + 1;
  if (last > 0 && !part.source_type.empty() && name.substr(last).starts_with(part.source_type))
    name.replace(last, part.source_type.size(), type);
  return {.name = std::move(name), .source_type = std::string(type)};
}

ir::Tensor float_constant(std::string name, ir::Shape shape, std::span<const float> values) {
  return {.name = std::move(name),
          .shape = std::move(shape),
          .constant = base::SharedBytes::copy_of(base::bytes_of(values))};
}

TensorId reshaped(Editor& editor, const Operator& origin, TensorId id, const ir::Shape& shape) {
  if (editor[id].shape == shape) return id;
  if (const Operator* before = editor.producer(id); is_plain<ir::Reshape>(editor, before))
    id = before->inputs[0];
  return editor[id].shape == shape ? id : editor.emit(origin, ir::Reshape{shape}, {id}, editor[id]);
}

void rewrite_on(Editor& editor, const Operator& op, const Operator& model, TensorId input) {
  editor.rewrite(op, model, model.operation, with_first(model.inputs, input));
}

TensorId repeat_on(Editor& editor, const Operator& model, TensorId input) {
  return editor.emit(model, model.operation, with_first(model.inputs, input), editor[input]);
}

}  // namespace npuforge::compiler
