// How a job is cut up for the cores' buffers and the on-chip SRAM.
//
// Nobody knows which values the silicon tolerates, so these rules give the ones that Mesa has run
// on boards, oddities included. Only `kernels_per_group` changes the result, by ordering the
// weights.
#pragma once

#include "targets/vivante/hw/chip.h"
#include "targets/vivante/hw/nn_descriptor.h"

namespace npuforge::vivante {

/// Sets the tile's size and `kernels_per_group` from the descriptor's sizes.
void choose_tiles(const Chip& chip, bool strided, NnDescriptor& job);

/// Shares the SRAM between the kernels and one tile of the input. `kernel_bytes` is what all the
/// kernels would take there.
void choose_caching(const Chip& chip, int64_t kernel_bytes, NnDescriptor& job);

}  // namespace npuforge::vivante
