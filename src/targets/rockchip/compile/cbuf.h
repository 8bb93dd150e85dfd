// How a convolution shares the CBUF between a tile of its features and its weights.
#pragma once

#include <optional>

#include "targets/rockchip/compile/work.h"

namespace npuforge::rockchip::compile {

/// Of an output.
struct Extent {
  int32_t rows = 1;
  int32_t columns = 1;
  int32_t channels = 1;
};

struct CbufPlan {
  Extent tile;  ///< the largest
  int32_t data_banks = 1;
  bool holds_all_weights = false;  ///< of such a tile
};

/// With as few tiles as it finds, none larger than `most`. Nothing if no window fits.
std::optional<CbufPlan> plan_cbuf(const Convolution& convolution, Extent most);

/// What `cna::entries_per_row` has to say for these features.
int64_t cbuf_entries(const Cube& input);

/// Packed rows are loaded with their padding.
int32_t loaded_width(const Cube& input);

}  // namespace npuforge::rockchip::compile
