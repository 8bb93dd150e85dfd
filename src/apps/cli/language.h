// What the subcommands for language models share.
#pragma once

#include <string_view>

#include "apps/cli/commands.h"
#include "apps/cli/report.h"
#include "npuforge/llm.h"

namespace npuforge::cli {

LanguageModelOptions model_options(const Arguments& arguments);

/// They print the reply as it grows, unless the result is to be JSON.
GenerateOptions generate_options(const Arguments& arguments);

/// The system message, if there is one.
std::vector<ChatMessage> opening_messages(const Arguments& arguments);

Json to_json(const Reply& reply, size_t prompt_tokens);

}  // namespace npuforge::cli
