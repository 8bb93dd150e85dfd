// The checks that stand between an untrusted file and the kernels, which check nothing.
#pragma once

#include "ir/graph.h"

namespace npuforge::ir {

/// The shape is within the limits, a constant has its size, and the quantisation fits both.
void verify(const Tensor& tensor);

/// Operands, types, shapes and attributes are such that every host target can run the operator.
/// The tensors must have been verified.
void verify(const Node& node);

/// The same for an If or a While, without what is inside its Regions.
void verify_regions(const Node& node);

/// All of the above for everything, and each tensor is written once, before it is read.
void verify(const Graph& graph);

/// Only the types of an operator's tensors, which importers need before they derive rescales.
void verify_types(const Node& node);

void verify_ids(std::span<const TensorId> ids, size_t tensors);
/// They are one tensor of one bool.
void verify_condition(std::span<const Tensor> tensors, std::span<const TensorId> ids);

}  // namespace npuforge::ir
