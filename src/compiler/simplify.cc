#include "compiler/simplify.h"

#include "compiler/quantized_groups.h"
#include "compiler/rewrites/rewrites.h"

namespace npuforge::compiler {

ir::Graph simplify(ir::Graph graph, const ir::Evaluator& evaluator) {
  return join_quantized_groups(std::move(graph), evaluator);
}

ir::Graph join_quantized_groups(ir::Graph graph, const ir::Evaluator& evaluator) {
  Editor editor(std::move(graph), evaluator);
  merge_duplicates(editor);
  dequantize_constants(editor);
  return std::move(editor).finish();
}

}  // namespace npuforge::compiler
