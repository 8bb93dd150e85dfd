// ADD and SUB as a convolution. The two operands lie one after the other and are read as two
// planes, or on version 8 as many lines each; a kernel weighs one of each by the operands' scales.
// Any layout serves, as long as both have the same.
#pragma once

#include "targets/vivante/compile/nn_job.h"

namespace npuforge::vivante {

/// Below this, with the roundings of both sides, a result is at most one step from the reference.
constexpr double kMaxAdditionError = 0.95;

struct AdditionPlan {
  NnJob job;
  KernelBank bank;
  /// In output steps, before rounding: 8-bit weights only approximate the ratio of the scales.
  double worst_error = 0;
};

/// The job may be past the chip's limits.
AdditionPlan plan_addition(const ir::Node& node, const Chip& chip);

}  // namespace npuforge::vivante
