// Turns the options of one TFLite operator into an Operation.
#pragma once

#include <string>

#include "formats/tflite/litert_arithmetic.h"
#include "formats/tflite/stored_operator.h"
#include "ir/graph.h"

namespace npuforge::tflite {

struct OperatorSource {
  const Options& options;
  std::span<const ir::Tensor> tensors;
  /// Has at least one input and output. A reader removes the inputs that it makes attributes of.
  ir::Operator& op;
  /// Set by the reader of an operator with a fused activation.
  RealRange activation;
};

/// Fills in all but the rescales and the clamp.
using OperatorReader = ir::Operation (*)(OperatorSource&);

/// Null for an unsupported operator.
OperatorReader find_reader(std::string_view type);

/// Their names, separated by commas.
std::string supported_operators();

}  // namespace npuforge::tflite
