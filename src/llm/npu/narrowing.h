#pragma once

#include <span>

#include "npuforge/short_floats.h"

namespace npuforge::llm {

/// Writes `row` in FP16, divided by the power of two that it returns. That puts the largest value
/// between 512 and 1024: nothing overflows, and all down to 2^-23 of it keep their 11 bits. An
/// infinity or a NaN stays one.
float narrow_row(std::span<const float> row, Float16* halves);

}  // namespace npuforge::llm
