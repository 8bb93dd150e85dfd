#pragma once

#include "ir/general_layer.h"
#include "runtime/host.h"

namespace npuforge::reference {

/// False if a sum overflows.
using Convolve = std::function<bool(const kernels::ConvolutionOperands&)>;

/// Runs a Convolution or a MatrixProduct, which is `layer`, on either twin. `make` gives that for
/// the part of the layer that comes before any addend.
runtime::HostKernel adapt(const ir::Node& node, kernels::GeneralConvolution layer,
                          const std::function<Convolve(const kernels::GeneralConvolution&)>& make);

}  // namespace npuforge::reference
