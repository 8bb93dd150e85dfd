// Any function of one byte as the table of a TP job.
//
// The table has an entry for every input up to 32 steps from the job's zero point, and beyond that
// for every second, fourth and eighth. The chip interpolates between them.
#pragma once

#include "targets/vivante/compile/tp_jobs.h"

namespace npuforge::vivante {

struct TablePlan {
  TpTable table;
  int worst_error = 0;  ///< in steps, over all 256 inputs
};

/// For a Map, a Lookup, a clamp, or a Quantize or Requantize with one rescale, between 8-bit
/// tensors and with constant parameters.
TablePlan plan_table(const ir::Node& node);

}  // namespace npuforge::vivante
