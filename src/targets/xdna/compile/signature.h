// What each kind of node takes and gives.
#pragma once

#include "targets/xdna/compile/graph.h"

namespace npuforge::xdna {

/// Names go into file names, XML, SVG and core bindings as they are, so they must be identifiers,
/// in which `also` may occur too.
void check_name(std::string_view name, std::string_view of_what, std::string_view also = {});

void check_kernel(const HostKernel& kernel);

void check_arity(const Node& node, size_t inputs, size_t parameters);

/// An Error if one does not fit its type, or is not what an earlier call gave.
std::vector<numeric::Scalar> encode_parameters(const Node& node, std::span<const double> values);

/// See `default_outputs`.
std::vector<ArraySpec> infer_outputs(const HostKernel& kernel, std::span<const ArraySpec> inputs);

/// For a node whose inputs and parameters are set.
std::vector<ArraySpec> outputs_of(const Node& node);

}  // namespace npuforge::xdna
