// Quantising commutes with whatever only moves, picks or clamps values. So Dequantizes sink to the
// operators that compute, Quantizes rise to them, and what lies between works on integers.
#include <algorithm>

#include "compiler/rewrites/patterns.h"
#include "compiler/rewrites/rewrites.h"

namespace npuforge::compiler {
namespace {

/// Of operators that one Quantize rises past, which bounds the recursion.
constexpr int kMaxRise = 32;

/// Each float32 result is an element of the first input, or zero.
bool picks_values(const Editor& editor, const Operator& op) {
  const ir::Node node({}, op);
  if (editor[op.outputs[0]].type != ElementType::kFloat32) return false;
  if (const auto* pool = node.as<ir::Pool2d>()) return !pool->average;
  if (const auto* resize = node.as<ir::Resize>()) return !resize->bilinear;
  if (const auto* interpolate = node.as<ir::Interpolate>())
    return interpolate->method == ir::Interpolate::Method::kNearest;
  if (const auto* reduce = node.as<ir::Reduce>())
    return reduce->fold == ir::Reduce::Fold::kMaximum || reduce->fold == ir::Reduce::Fold::kMinimum;
  if (node.as<ir::Pad>()) return pads_with_zeros(editor, op);
  return node.is_one_of<ir::Reshape, ir::Transpose, ir::Slice, ir::Reverse, ir::Tile, ir::Gather>();
}

TensorId pick_stored(Editor& editor, const Operator& op, TensorId stored) {
  // Without a value it pads with the zero point.
  if (as<ir::Pad>(&op)) return editor.emit(op, op.operation, {stored}, editor[stored]);
  return repeat_on(editor, op, stored);
}

/// The parts of a concatenation, if all are dequantised from one encoding.
std::optional<std::vector<TensorId>> stored_alike(const Editor& editor, const Operator& op) {
  std::vector<TensorId> parts;
  for (const TensorId id : op.inputs) {
    const std::optional<TensorId> part = stored_form(editor, id);
    if (!part) return std::nullopt;
    parts.push_back(*part);
    if (!same_encoding(editor[*part], editor[parts[0]])) return std::nullopt;
  }
  return parts;
}

class Raiser {
 public:
  Raiser(Editor& editor, const Operator& quantize)
      : editor_(editor), quantize_(quantize), result_(editor[quantize.outputs[0]]) {}

  bool can_pass(const Operator* op) const {
    if (!op) return false;
    // A clamp of dequantised values is better off as a table, which keeps its name.
    if (clamp_of(editor_, op)) return !stored_form(editor_, op->inputs[0]);
    // Past a pad, the clamp would miss the zeros. Past the others there may be much more to do.
    const bool shrinks = ir::Node({}, *op).is_one_of<ir::Pad, ir::Slice, ir::Gather, ir::Reduce>();
    return as<ir::Concatenate>(op) || (picks_values(editor_, *op) && !shrinks);
  }

  TensorId quantize(TensorId id, const ir::Quantize& operation, int depth = 0) {
    const Operator* op = editor_.sole_producer(id);
    if (depth == kMaxRise || !can_pass(op))
      return editor_.emit(quantize_, operation, {id}, result_);
    if (const auto bounds = clamp_of(editor_, op)) {
      const ir::Epilogue clamp = narrowed(operation.epilogue, result_, *bounds);
      return quantize(op->inputs[0], {clamp, operation.ties_to_even}, depth + 1);
    }
    if (!as<ir::Concatenate>(op))
      return pick_stored(editor_, *op, quantize(op->inputs[0], operation, depth + 1));
    std::vector<TensorId> parts;
    for (const TensorId part : op->inputs) parts.push_back(quantize(part, operation, depth + 1));
    return editor_.emit(*op, op->operation, std::move(parts), result_);
  }

 private:
  Editor& editor_;
  const Operator& quantize_;
  const ir::Tensor& result_;
};

}  // namespace

void sink_dequantizes(Editor& editor) {
  editor.sweep([&](const Operator& op) {
    const std::optional<TensorId> stored = stored_form(editor, op.inputs[0]);
    if (!stored) return;
    std::optional<TensorId> moved;
    if (picks_values(editor, op)) {
      moved = pick_stored(editor, op, *stored);
    } else if (as<ir::Concatenate>(&op)) {
      if (const auto parts = stored_alike(editor, op))
        moved = editor.emit(op, op.operation, *parts, editor[*stored]);
    } else if (as<ir::ArgMax>(&op)) {
      rewrite_on(editor, op, op, *stored);
    }
    if (moved) rewrite_on(editor, op, *editor.producer(op.inputs[0]), *moved);
  });
}

void raise_quantizes(Editor& editor) {
  editor.sweep([&](const Operator& op) {
    if (!quantizes_floats(editor, op)) return;
    Raiser raiser(editor, op);
    if (raiser.can_pass(editor.sole_producer(op.inputs[0])))
      editor.replace(op, raiser.quantize(op.inputs[0], *as<ir::Quantize>(&op)));
  });
}

}  // namespace npuforge::compiler
