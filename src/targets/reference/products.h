#pragma once

#include "ir/general_layer.h"
#include "runtime/host.h"

namespace npuforge::reference {

/// Runs a Convolution or a MatrixProduct through `convolve`, which says whether its sums fit.
runtime::HostKernel adapt(const ir::Node& node,
                          std::function<bool(const kernels::ConvolutionOperands&)> convolve);

}  // namespace npuforge::reference
