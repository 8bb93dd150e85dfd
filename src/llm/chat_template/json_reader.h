// JSON as a template's values.
#pragma once

#include <string_view>

#include "llm/chat_template/value.h"

namespace npuforge::llm::jinja {

/// Keys keep their order. With `quoted`, every string is marked as the conversation's.
Value read_json(std::string_view json, bool quoted);

}  // namespace npuforge::llm::jinja
