// The innermost loops of the general convolution, one table of them per instruction set.
// micro_kernels.h explains why this header holds plain data only.
//
// They read each row of the left operand where it lies, in stretches, so that a driver builds no
// patches and multiplies no padding. Nothing needs alignment, and offsets count bytes.
#pragma once

#include "kernels/micro/micro_kernels.h"

namespace npuforge::kernels {

/// A panel holds this much of the right operand for each step of the sum: one lane for each of 16
/// columns, or of 8 in float64.
constexpr size_t kPanelBytes = 64;

/// Consecutive steps of a sum.
struct Stretch {
  ptrdiff_t left;  ///< from the start of a row
  size_t right;    ///< from the start of a panel
  size_t steps;
};

/// sums = clamp(left * right + biases), over all stretches in their order. Integers wrap and are
/// not clamped. Only the wanted columns are written, but whole panels are read.
struct Tile {
  size_t rows;
  /// Entries from `rows` on repeat the last row.
  const uint8_t* left[kTileRows];
  uint8_t* sums[kTileRows];
  size_t columns;
  const Stretch* stretches;
  size_t stretch_count;
  const uint8_t* panels;
  size_t panel_stride;
  const uint8_t* biases;
  float min;
  float max;
};

struct TileLoops {
  /// Each step takes one lane of a row for all columns.
  void (*multiply)(const Tile& tile);
  /// Each column takes its own lane of a row, and every stretch has one step.
  void (*multiply_lanes)(const Tile& tile);
};

struct TileKernels {
  TileLoops floats;
  TileLoops doubles;
  TileLoops pairs;  ///< a lane is a pair of int16 values in the operands, and an int32 in the sums
};

extern const TileKernels kPortableTileKernels;
extern const TileKernels kAvx2TileKernels;  ///< exists only on x86-64

}  // namespace npuforge::kernels
