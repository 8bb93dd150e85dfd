// Quantised averages. As in the vendor's programs they are depthwise convolutions with weights of
// one, since none of those has the PPU average int8.
#pragma once

#include <optional>

#include "targets/rockchip/compile/int8_arithmetic.h"
#include "targets/rockchip/compile/lowering.h"

namespace npuforge::rockchip::compile {

/// Of the values inside the image.
struct Average {
  int32_t images = 1;
  kernels::Window window;
  int32_t input_zero = 0;
  int32_t output_zero = 0;
  double factor = 1;  ///< from the mean to the output
  Clamp clamp;

  /// Of an AveragePool2d, a Pool2d with constant zero points, or a Mean. Nothing if that is not
  /// over adjacent dimensions just before the last, or the one before those.
  static std::optional<Average> of(const ir::Node& node);

  /// Whether its one window is the whole image.
  bool is_global() const;
  /// Whether a global one is small enough to be taken in at most two stages.
  bool has_cells() const;
};

void lower_average(const ir::Node& node, Lowering& lowering);

}  // namespace npuforge::rockchip::compile
