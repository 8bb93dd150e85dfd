#pragma once

#include "apps/tosa_reference_model/options.h"
#include "npuforge/tosa.h"

namespace npuforge::tosa_command {

/// Writes what the logging options ask for, after a run.
void write_log(const TosaGraph& graph, const Options& options);

}  // namespace npuforge::tosa_command
