// What the subcommands for language models share.
#pragma once

#include <string_view>

#include "apps/cli/commands.h"
#include "apps/cli/report.h"
#include "npuforge/llm.h"

namespace npuforge::cli {

LanguageModelOptions model_options(const Arguments& arguments);

/// What it runs on.
std::string describe(const LanguageModel& model);

/// Says on stderr whether a simulator or a board runs it, unless JSON will say so.
void announce_npu(const LanguageModel& model, const Arguments& arguments);

/// They print the reply as it grows, unless the result is to be JSON.
GenerateOptions generate_options(const Arguments& arguments);

/// The system message, if there is one.
std::vector<ChatMessage> opening_messages(const Arguments& arguments);

Json to_json(const Reply& reply, size_t prompt_tokens, const LanguageModel& model);

}  // namespace npuforge::cli
