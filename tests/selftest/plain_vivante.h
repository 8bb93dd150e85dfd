#pragma once

#include "runtime/simulated_memory.h"
#include "targets/vivante/hw/chip.h"

namespace npuforge::vivante {

/// A chip whose NN cores are plain loops, with arithmetic of the test's choice. Its TPs are the
/// simulator's.
struct PlainVivante {
  const Chip* chip;
  bool ties_up = true;
  int multiplier_bits = 23;
  bool sums_in_float32 = false;

  void operator()(base::ByteView stream, const runtime::SimulatedMemory& memory) const;
};

}  // namespace npuforge::vivante
