// Where all weights of a layer share one scale, its small channels round to nothing. But a channel
// between two layers may be multiplied by any positive *gain* in the first and divided by it in the
// second, since a ReLU does not mind. The gains here give each channel the same share of the range
// on both sides, as in Nagel et al., "Data-Free Quantization" (2019).
#pragma once

#include "api/calibrate/probe.h"

namespace npuforge::calibration {

/// A float Graph with the same operators and, on the samples, the same outputs.
ir::Graph equalize(const ir::Graph& graph, const Samples& samples, kernels::Workspace& workspace,
                   Stage stage);

}  // namespace npuforge::calibration
