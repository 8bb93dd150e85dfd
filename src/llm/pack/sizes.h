#pragma once

#include <string_view>

#include "llm/pack/geometry.h"

namespace npuforge::llm {

struct Survey;

Family family_of(std::string_view model_type);

/// Fills in the family and the sizes of the survey's geometry, from the configuration and, where
/// that is silent, from the shapes of tensors.
void find_sizes(Survey& survey);

}  // namespace npuforge::llm
