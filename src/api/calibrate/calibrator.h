#pragma once

#include "api/calibrate/probe.h"

namespace npuforge::calibration {

/// The stages of a calibration, in order. There is at least one sample.
Calibration run_stages(const Model& model, const Samples& samples,
                       const CalibrationOptions& options);

}  // namespace npuforge::calibration
