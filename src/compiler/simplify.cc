#include "compiler/simplify.h"

#include "compiler/quantized_groups.h"
#include "compiler/rewrites/rewrites.h"

namespace npuforge::compiler {
namespace {

using Rewrite = void (*)(Editor&);

constexpr Rewrite kTidying[] = {fold_constants, merge_reshapes, merge_duplicates};

constexpr Rewrite kFloatRewrites[] = {
    cancel_transposes, merge_reshapes, merge_duplicates, fold_into_layers, merge_reshapes,
};

constexpr Rewrite kQuantizedRewrites[] = {
    sink_dequantizes,   raise_quantizes,      merge_duplicates,     tabulate_functions,
    join_layers,        fold_stored_clamps,   merge_reshapes,       find_fully_connected,
    dequantize_constants, merge_duplicates,
};

ir::Graph rewritten(ir::Graph graph, const ir::Evaluator& evaluator,
                    std::initializer_list<std::span<const Rewrite>> stages) {
  Editor editor(std::move(graph), evaluator);
  for (const auto stage : stages) {
    for (const Rewrite rewrite : stage) rewrite(editor);
  }
  return std::move(editor).finish();
}

}  // namespace

ir::Graph simplify(ir::Graph graph, const ir::Evaluator& evaluator) {
  return rewritten(std::move(graph), evaluator, {kTidying, kFloatRewrites, kQuantizedRewrites});
}

ir::Graph join_quantized_groups(ir::Graph graph, const ir::Evaluator& evaluator) {
  return rewritten(std::move(graph), evaluator, {kTidying, kQuantizedRewrites});
}

}  // namespace npuforge::compiler
