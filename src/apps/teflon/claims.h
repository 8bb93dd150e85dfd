#pragma once

#include <span>
#include <vector>

#include "apps/teflon/interpreter_nodes.h"
#include "apps/teflon/interpreter_tensors.h"
#include "apps/teflon/settings.h"

namespace npuforge::teflon {

/// The indices of the nodes that the target is to run: for an NPU, those that the compiler places
/// on it. Logs why the others are left to TFLite, as far as the settings ask.
std::vector<int32_t> claim_nodes(std::span<const Node> nodes, const InterpreterTensors& tensors,
                                 const Settings& settings);

/// "operator 3 (CONV_2D 'stem')"
std::string describe(const Node& node, const tflite::StoredTensors& tensors);

}  // namespace npuforge::teflon
