#pragma once

#include "formats/tosa/module.h"
#include "ir/graph.h"

namespace npuforge::convert {

/// The verified Graph of a TFLite model as TOSA, with the same arithmetic. Inputs, outputs and the
/// results of layers keep their names. A uint8 input or output is an int8 with the same bits.
tosa::Module export_graph(const ir::Graph& graph);

}  // namespace npuforge::convert
