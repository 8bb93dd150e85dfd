// From a pack's tiles to the kernels' panels.
#pragma once

#include <optional>

#include "kernels/language/panels.h"
#include "llm/pack/matrix.h"

namespace npuforge::llm {

/// None if panels cannot hold the matrix.
std::optional<kernels::PanelFormat> panel_format_of(const Matrix& matrix);

/// Writes the panel of rows 32 * `index` on, without the groups that only pad the last tile. Codes
/// are kept exactly. So are scales and minima, but for the formats that store them as a product of
/// two numbers, which is rounded to bfloat16.
void repack_panel(const Matrix& matrix, size_t index, uint8_t* panel);

}  // namespace npuforge::llm
