#include "compiler/simplify.h"

#include "compiler/rewrites/rewrites.h"

namespace npuforge::compiler {
namespace {

using Rewrite = void (*)(Editor&);

constexpr Rewrite kTidying[] = {fold_constants, merge_reshapes, merge_duplicates};
constexpr Rewrite kPatterns[] = {find_activations, find_attention};
constexpr Rewrite kLayout[] = {merge_reshapes, cancel_transposes, merge_reshapes, merge_duplicates};
// A normalisation over the channels is one over rows only once they are last.
constexpr Rewrite kFolding[] = {find_normalizations, fold_into_layers, merge_reshapes};
constexpr Rewrite kJoining[] = {sink_dequantizes,   raise_quantizes,        merge_duplicates,
                                tabulate_functions, make_layers_of_affines, join_layers};
constexpr Rewrite kFinishing[] = {sink_dequantizes, fold_into_quantized_layers,
                                  find_fully_connected, dequantize_constants, merge_duplicates};

ir::Graph rewritten(ir::Graph graph, const ir::Evaluator& evaluator,
                    std::initializer_list<std::span<const Rewrite>> stages) {
  Editor editor(std::move(graph), evaluator);
  for (const auto stage : stages) {
    for (const Rewrite rewrite : stage) rewrite(editor);
  }
  ir::Graph result = std::move(editor).finish();
  gather_edge_work(result);
  return result;
}

}  // namespace

ir::Graph simplify(ir::Graph graph, const ir::Evaluator& evaluator) {
  return rewritten(std::move(graph), evaluator,
                   {kTidying, kPatterns, kLayout, kFolding, kJoining, kLayout, kFinishing});
}

ir::Graph join_quantized_groups(ir::Graph graph, const ir::Evaluator& evaluator) {
  return rewritten(std::move(graph), evaluator, {kTidying, kJoining, kLayout, kFinishing});
}

}  // namespace npuforge::compiler
