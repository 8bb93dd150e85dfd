// A byte that chooses the chip, and then command streams and device memory.
#include "fuzz/fuzzing.h"
#include "fuzz/npu/programs.h"
#include "targets/vivante/hw/chip.h"

namespace npuforge::fuzz {

void try_input(const base::SharedBytes& input) {
  if (input.empty()) return;
  if (const vivante::Chip* chip = vivante::find_chip_of_customer(input.data()[0]))
    try_streams(chip->target, input.view().subspan(1));
}

}  // namespace npuforge::fuzz
