#pragma once

#include "formats/tosa/module.h"
#include "ir/graph.h"

namespace npuforge::convert {

/// The verified Graph of a TFLite or ONNX model as TOSA, with the same integer arithmetic. Inputs,
/// outputs and the results of layers keep their names. A uint8 input or output is an int8 with the
/// same bits, and every int64 is an int32.
tosa::Module export_graph(const ir::Graph& graph);

}  // namespace npuforge::convert
