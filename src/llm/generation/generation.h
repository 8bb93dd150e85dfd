// The token loop: from a prompt to a reply.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "llm/model/model.h"
#include "llm/tokenizer/tokenizer.h"
#include "npuforge/generation.h"

namespace npuforge::llm {

/// Refuses what `generate` cannot take. It reads nothing that generating changes.
void validate(const Model& model, const std::optional<Tokenizer>& tokenizer,
              std::span<const int32_t> prompt, const GenerateOptions& options);

/// Continues `prompt`, keeping as much of the model's cache as agrees with it. Without a tokenizer
/// the reply has no text, and no token ends it.
Reply generate(Model& model, const std::optional<Tokenizer>& tokenizer,
               std::span<const int32_t> prompt, const GenerateOptions& options);

}  // namespace npuforge::llm
