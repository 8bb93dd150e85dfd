#include <algorithm>

#include "compiler/rewrites/patterns.h"
#include "compiler/rewrites/rewrites.h"

namespace npuforge::compiler {
namespace {

/// It leaves every element where it is.
bool only_reshapes(const Editor& editor, const Operator& op) {
  const ir::Tensor& input = editor[op.inputs[0]];
  const ir::Tensor& output = editor[op.outputs[0]];
  if (!same_encoding(input, output) || input.elements() != output.elements()) return false;
  const ir::Node node({}, op);
  if (const auto* slice = node.as<ir::Slice>())
    return std::ranges::all_of(slice->step, [](int32_t step) { return step == 1; });
  return node.is_one_of<ir::Reshape, ir::Pad, ir::Tile, ir::Concatenate>() ||
         is_function(&op, ir::Function::kConvert);
}

/// A part of rows that were split up only to pick it, as from joined queries, keys and values,
/// becomes a part of the whole rows.
void slice_before_reshape(Editor& editor, const Operator& op) {
  const Operator* reshape = editor.producer(op.inputs[0]);
  if (!is_plain<ir::Slice>(editor, &op) || !is_plain<ir::Reshape>(editor, reshape)) return;
  const auto& [start, size, step] = *as<ir::Slice>(&op);
  const ir::Shape& split = editor[op.inputs[0]].shape;
  const ir::Shape& whole = editor[reshape->inputs[0]].shape;
  const auto axis = std::ranges::mismatch(size, split).in1 - size.begin();
  if (axis == std::ssize(size) || whole.empty() || whole.size() >= split.size() ||
      !std::equal(size.begin() + axis + 1, size.end(), split.begin() + axis + 1) ||
      std::ranges::any_of(step, [](int32_t stride) { return stride != 1; }) ||
      ir::element_count({split.begin() + axis, split.end()}) != whole.back()) {
    return;
  }
  const int32_t inner = whole.back() / split[axis];
  ir::Slice part{ir::Shape(whole.size(), 0), whole};
  part.start.back() = start[axis] * inner;
  part.size.back() = size[axis] * inner;
  const TensorId rows = editor.emit(op, part, {reshape->inputs[0]}, editor[op.outputs[0]]);
  editor.replace(op, reshaped(editor, *reshape, rows, size));
}

}  // namespace

void merge_reshapes(Editor& editor) {
  editor.sweep([&](const Operator& op) {
    if (!only_reshapes(editor, op)) return slice_before_reshape(editor, op);
    editor.replace(op, reshaped(editor, op, op.inputs[0], editor[op.outputs[0]].shape));
  });
}

}  // namespace npuforge::compiler
