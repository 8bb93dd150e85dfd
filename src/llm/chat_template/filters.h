// Jinja's filters and tests, with transformers' own `tojson`.
#pragma once

#include <string_view>

#include "llm/chat_template/arguments.h"
#include "llm/chat_template/value.h"

namespace npuforge::llm::jinja {

/// `subject | name(arguments)`
Value apply_filter(std::string_view name, const Value& subject, const Arguments& arguments);
/// `subject is name(arguments)`
bool apply_test(std::string_view name, const Value& subject, const Arguments& arguments);

}  // namespace npuforge::llm::jinja
