// Runs a parsed template.
#pragma once

#include "llm/chat_template/parser.h"
#include "llm/chat_template/value.h"

namespace npuforge::llm::jinja {

/// `variables` are the items of a dict. Errors start with the line.
Text run(const Node& root, const List& variables);

}  // namespace npuforge::llm::jinja
