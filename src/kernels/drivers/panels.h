#pragma once

#include "kernels/micro/tile_kernels.h"

namespace npuforge::kernels {

/// Fills a panel from [column][step] lanes of 4 or 8 bytes; `extent` is theirs. Columns that they
/// lack become zero.
void transpose_to_panel(ByteRows lanes, Extent extent, size_t lane_bytes, uint8_t* panel);

}  // namespace npuforge::kernels
