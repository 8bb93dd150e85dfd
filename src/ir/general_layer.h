#pragma once

#include <optional>

#include "ir/graph.h"
#include "kernels/general_convolution.h"

namespace npuforge::ir {

/// A Convolution or a MatrixProduct, seen as the one thing that they are. Empty for other
/// operators. An Error if attributes and shapes disagree. The zero points are the last two inputs.
std::optional<kernels::GeneralConvolution> general_layer_of(const Node& node);

}  // namespace npuforge::ir
