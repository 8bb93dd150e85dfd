#pragma once

#include "llm/pack/survey.h"

namespace npuforge::llm {

/// Fills in what the forward pass needs beyond sizes, for the families that run.
void find_constants(Survey& survey);

/// Scales RoPE by the tables among the tensors, unless the configuration has done so: they hold the
/// same numbers, rounded. The survey must have no defects.
void apply_rope_tables(Survey& survey);

}  // namespace npuforge::llm
