#pragma once

#include <span>
#include <vector>

#include "llm/convert/draft_folder.h"
#include "llm/convert/recipe.h"
#include "npuforge/pack.h"

namespace npuforge::llm {

/// Adds the pack's weights to `folder`, a few rows at a time. Their bytes do not depend on the
/// number of threads.
std::vector<ConvertedTensor> write_weights(DraftFolder& folder, std::span<const Recipe> recipes,
                                           const PackOptions& options);

}  // namespace npuforge::llm
