// Turns a Graph that spells a model as its exporter did into the one that the targets want.
// docs/rewrites.md lists the rewrites.
#pragma once

#include "ir/evaluator.h"

namespace npuforge::compiler {

/// Cancels transposes, folds constants into layers, makes single operators of normalisations,
/// activations and attention, and joins quantised groups.
///
/// The Graph must pass `ir::verify`, except that a Dequantize may read an integer constant of any
/// type and with a scale per channel. The result passes it without that exception. Inputs and
/// outputs keep their order, names, types and shapes; all tensors get new ids. What is inside a
/// Region stays as it is.
ir::Graph simplify(ir::Graph graph, const ir::Evaluator& evaluator);

/// The last part of `simplify` alone. It joins each float operator that reads Dequantizes and is
/// read by one Quantize into the quantised operator that does the same to within a step. Clamps and
/// moves may lie between them. Weights and other constant operands must be Dequantizes of integer
/// constants; a bias may also be a float. What cannot be joined stays in float.
ir::Graph join_quantized_groups(ir::Graph graph, const ir::Evaluator& evaluator);

}  // namespace npuforge::compiler
