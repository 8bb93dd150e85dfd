#pragma once

#include <vector>

#include "apps/teflon/tflite_abi.h"
#include "formats/tflite/stored_operator.h"

namespace npuforge::teflon {

/// A copy of one of the interpreter's nodes, which it shows only while a delegate is applied.
struct Node {
  int32_t index;
  tflite::StoredOperator op;
};

std::vector<Node> copy_nodes(abi::Context& context, const abi::Integers* indices);

/// The other nodes whose results `nodes` read, as far as those follow from constants and shapes
/// alone: float16 weights, or the new shape of a RESHAPE. They are in an order in which they can
/// run.
std::vector<Node> copy_foldable_sources(abi::Context& context, std::span<const Node> nodes);

}  // namespace npuforge::teflon
