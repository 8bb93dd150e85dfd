#pragma once

#include <span>
#include <string>
#include <vector>

#include "llm/convert/recipe.h"
#include "npuforge/pack.h"

namespace npuforge::llm {

/// Writes the new file `path`, a few rows at a time, and waits for the disk. Its bytes do not
/// depend on the number of threads.
std::vector<ConvertedTensor> write_weights(const std::string& path, std::span<const Recipe> recipes,
                                           const PackOptions& options);

}  // namespace npuforge::llm
