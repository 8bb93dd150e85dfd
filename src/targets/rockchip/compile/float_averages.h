// Float averages are depthwise convolutions, as in the vendor's programs. A board's PPU is reported
// to misread its own small results.
#pragma once

#include "targets/rockchip/compile/lowering.h"

namespace npuforge::rockchip::compile {

/// Of an AveragePool2d, an average Pool2d, or a Mean over the rows or columns of [batch, rows,
/// columns, channels]. Nothing for another Mean.
std::optional<kernels::Window> averaged_window(const ir::Node& node);

/// Whether its one position covers the image and no more.
bool is_global(const kernels::Window& window);

void lower_float_average(const ir::Node& node, Lowering& lowering);

}  // namespace npuforge::rockchip::compile
