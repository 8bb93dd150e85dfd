#pragma once

#include <span>
#include <string>

#include "formats/tflite/graph_reader.h"
#include "npuforge/program.h"

namespace npuforge::teflon {

/// One that folds constants, as the importer of files does.
tflite::GraphReader folding_reader(const tflite::StoredTensors& tensors);

/// Compiles some of a model's operators. `graph` comes with its outputs; its inputs become the
/// activations that it reads and does not write.
Program compile_fragment(ir::Graph& graph, const std::string& target);

/// The Graph's operators from `begin` up to `end`, which one of TFLite's became.
struct OperatorRange {
  size_t begin = 0;
  size_t end = 0;
};

OperatorRange append(std::vector<ir::Operator> operators, ir::Graph& graph);

struct Verdict {
  std::string reason;  ///< why the target does not run an operator; empty if it does
  bool multiplies = false;
};

Verdict verdict_on(OperatorRange range, std::span<const OperatorInfo> placement);

}  // namespace npuforge::teflon
