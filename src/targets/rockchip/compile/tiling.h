// Cuts a work into tiles that fit one task each, and deals them to the cores.
#pragma once

#include <vector>

#include "targets/rockchip/compile/work.h"

namespace npuforge::rockchip::compile {

struct TilingOptions {
  int32_t cores = 1;
  /// Of a tile's output. They can only lower the chip's own bounds, which tests use to cut small
  /// works.
  int32_t most_rows = INT32_MAX;
  int32_t most_columns = INT32_MAX;
  int32_t most_channels = INT32_MAX;
  /// Rows are cut only at multiples of this, so many of which must fit a tile.
  int32_t row_multiple = 1;
};

struct Tile {
  Work work;
  int32_t data_banks = 0;       ///< of the CBUF; the weights have the others
  bool reuses_weights = false;  ///< the tile before it has left them there
};

/// A list for each core that gets any. An Error if not even one window fits the CBUF.
std::vector<std::vector<Tile>> tile(const Work& work, const TilingOptions& options = {});

/// An Error if there are so many that their commands alone would take hundreds of megabytes.
void expect_few_tasks(int64_t count);

/// Whether `tile` takes it.
bool fits_the_cbuf(const Convolution& convolution);

/// A convolution's weights may stream through the CBUF, but only kernels of up to this size are
/// known to.
constexpr int64_t kMostKernelBytes = kBankBytes;

/// A pooling's window may have this many rows and columns.
constexpr int32_t kMostPoolingTaps = 8;

}  // namespace npuforge::rockchip::compile
