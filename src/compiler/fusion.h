// Joins the small operators that TOSA spells a layer with into the IR's whole layers, which the
// tuned kernels and the NPU back ends take.
#pragma once

#include "ir/graph.h"

namespace npuforge::compiler {

/// In a verified Graph and all its Regions, these become one operator each:
/// - an int8 Convolution over two axes with constant parameters, its Rescale to int8 and any clamp;
/// - an int32 Add of two rescaled int8 tensors, its Rescale to int8 and any clamp;
/// - a float Convolution and its clamp.
///
/// Results stay the same, but for the sign of a clamped zero. So do faults: operators are joined
/// only where bounds prove that none can occur. Tensors keep their ids; those that the new int8
/// operators touch gain their zero point and a nominal scale.
ir::Graph fuse(ir::Graph graph);

}  // namespace npuforge::compiler
