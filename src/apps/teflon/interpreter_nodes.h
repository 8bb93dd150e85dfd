#pragma once

#include <vector>

#include "apps/teflon/tflite_abi.h"
#include "formats/tflite/stored_operator.h"

namespace npuforge::teflon {

/// A copy of one of the interpreter's nodes, which it shows only while a delegate is applied.
struct Node {
  int32_t index;
  tflite::StoredOperator op;
  /// False if we do not know the layout of its parameters, so that `op.options` says nothing.
  bool understood;
};

std::vector<Node> copy_nodes(abi::Context& context, const abi::Integers* indices);

}  // namespace npuforge::teflon
