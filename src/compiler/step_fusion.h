// Joins a Program's host steps, so that fewer tensors pass through memory. It works on steps and
// not on the Graph, so each layer of the user's model keeps its name and its placement.
#pragma once

#include "ir/evaluator.h"
#include "runtime/program.h"

namespace npuforge::compiler {

/// In a Program without jumps, whose host memory is yet to be planned:
/// - a chain of functions of one 8-bit value becomes one table;
/// - a padding with zeros becomes that of the convolution after it;
/// - a sum of floats becomes the addend of the dense convolution before it;
/// - a clamp becomes that of the layer before it;
/// - a detector reads its scores before they are dequantised.
///
/// Results and faults stay the same, but for the sign of a zero and for weights that are not
/// finite.
void fuse_steps(runtime::Program& program, const ir::Evaluator& evaluator);

}  // namespace npuforge::compiler
