#include "compiler/rewrites/patterns.h"
#include "compiler/rewrites/rewrites.h"

namespace npuforge::compiler {

void fold_constants(Editor& editor) {
  editor.sweep([&](const Operator& op) {
    if (const auto folded = editor.fold(op)) editor.replace(op, *folded);
  });
}

void dequantize_constants(Editor& editor) {
  editor.sweep([&](const Operator& op) {
    const TensorId id = op.outputs[0];
    if (!quantized_constant(editor, id)) return;
    editor.replace(
        op, editor.add_constant(float_constant({}, editor[id].shape, known_values(editor, id))));
  });
  fold_constants(editor);
}

}  // namespace npuforge::compiler
