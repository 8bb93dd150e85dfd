// What --calibrate adds to a command.
#pragma once

#include "apps/cli/commands.h"
#include "npuforge/calibrate.h"

namespace npuforge::cli {

/// Loads the model and calibrates it. Progress and warnings go to stderr.
Calibration calibrate_model(const Arguments& arguments);

void print_calibration(const Calibration& calibration);

}  // namespace npuforge::cli
