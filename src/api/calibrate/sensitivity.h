// Finds the tensors whose rounding harms the answers most.
#pragma once

#include "api/calibrate/probe.h"
#include "api/calibrate/ranges.h"

namespace npuforge::calibration {

/// For each tensor, the noise (as in ErrorSums) that rounding it alone adds to the answers.
using Harms = std::map<ir::TensorId, double>;

/// Rounds one tensor at a time in the float graph, which `probe` runs, for a few of the samples.
/// The graph has no branches, loops or variables.
Harms measure_harms(const FloatGraph& floats, const Plan& plan, const Grids& grids, Probe& probe,
                    const Samples& samples, const CalibrationOptions& options);

/// Bars the tensors that do most harm for the work and the weights that depend on them, until only
/// `kept_share` of the present harm is left, or until three quarters of the multiply-adds are
/// float. False if it bars none.
bool bar_harmful(const FloatGraph& floats, const Harms& harms, double kept_share, Bars& bars);

}  // namespace npuforge::calibration
