// The questions that several rewrites ask of a Graph, and the small things that they add to it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compiler/rewrites/editor.h"

namespace npuforge::compiler {

/// Null if `op` is null or another operation.
template <typename Kind>
const Kind* as(const Operator* op) {
  return op ? std::get_if<Kind>(&op->operation) : nullptr;
}

bool is_function(const Operator* op, ir::Function function);

/// All its tensors are.
bool is_float32(const Editor& editor, const Operator& op);

/// How many of its first inputs broadcast to the result; 0 unless it works element by element.
size_t broadcast_operands(const Operator& op);

/// A stored value means the same in both, wherever it lies.
bool same_encoding(const ir::Tensor& first, const ir::Tensor& second);

/// It is a `Kind` that leaves the meaning of stored values alone.
template <typename Kind>
bool is_plain(const Editor& editor, const Operator* op) {
  return as<Kind>(op) && same_encoding(editor[op->inputs[0]], editor[op->outputs[0]]);
}

/// The integer constant that `id` is a Dequantize of, or null.
const ir::Tensor* quantized_constant(const Editor& editor, TensorId id);

/// The 8-bit tensor with one scale that `id` is a Dequantize of.
std::optional<TensorId> stored_form(const Editor& editor, TensorId id);

bool quantizes_floats(const Editor& editor, const Operator& op);

/// The clamp of a Quantize to `result`, with these bounds of real values before it.
ir::Epilogue narrowed(const ir::Epilogue& clamp, const ir::Tensor& result,
                      std::array<float, 2> bounds);

/// It varies along no dimension but the last.
bool is_row(const ir::Tensor& tensor);

bool pads_with_zeros(const Editor& editor, const Operator& pad);

/// A constant, or a Dequantize of one.
bool is_known(const Editor& editor, TensorId id);
/// The real values of such a tensor, which is float32.
std::vector<float> known_values(const Editor& editor, TensorId id);
/// The value of a known float32 tensor of one element.
std::optional<float> scalar_of(const Editor& editor, TensorId id);

/// The lowest and highest result, if `op` is a float32 clamp, maximum or minimum by constants. The
/// value is its first input.
std::optional<std::array<float, 2>> clamp_of(const Editor& editor, const Operator* op);

/// A float32 operator whose result is `input * factors + offsets`, in the shape of `input`.
struct Affine {
  TensorId input;
  std::vector<float> factors;  ///< one, or one for each index of the last dimension
  std::vector<float> offsets;  ///< as many

  /// Empty for any other operator, and if a factor or an offset is not finite.
  static std::optional<Affine> of(const Editor& editor, const Operator* op);
};

/// The origin of an operator that stands for several, of which `part` is one. Exporters name the
/// parts of a layer "/path/of/layer/Part", so it takes the path and `type`.
Operator fused_origin(const Operator& part, std::string_view type);

ir::Tensor float_constant(std::string name, ir::Shape shape, std::span<const float> values);

/// Adds nothing if the shape is that already, and reads past a Reshape.
TensorId reshaped(Editor& editor, const Operator& origin, TensorId id, const ir::Shape& shape);

/// Rewrites `op` as a copy of `model` with another first input.
void rewrite_on(Editor& editor, const Operator& op, const Operator& model, TensorId input);

/// Emits a copy of `model` with another first input, whose encoding the result has.
TensorId repeat_on(Editor& editor, const Operator& model, TensorId input);

}  // namespace npuforge::compiler
