#pragma once

#include "ir/evaluator.h"

namespace npuforge::compiler {

/// Joins each float operator that reads Dequantizes and is read by one Quantize into the quantised
/// operator that does the same to within a step. Clamps and moves may lie between them. Weights and
/// other constant operands must be Dequantizes of integer constants; a bias may also be a float.
/// What cannot be joined stays in float.
///
/// It takes and gives what `simplify` does, of which it is the last part.
ir::Graph join_quantized_groups(ir::Graph graph, const ir::Evaluator& evaluator);

}  // namespace npuforge::compiler
