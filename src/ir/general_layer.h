#pragma once

#include <optional>

#include "ir/graph.h"
#include "kernels/general_convolution.h"

namespace npuforge::ir {

/// A Convolution or a MatrixProduct, seen as the one thing that they are. Empty for other
/// operators. An Error if attributes and shapes disagree.
std::optional<kernels::GeneralConvolution> general_layer_of(const Node& node);

/// A Program's float32 Convolution may have a sixth input, as large as its output, which is added
/// to the finished sums before the clamp. Only the joining of host steps makes one.
constexpr size_t kAddendInput = 5;
inline bool has_addend(const Node& node) {
  return node.as<Convolution>() && node.op().inputs.size() > kAddendInput;
}

}  // namespace npuforge::ir
