// The methods of Python's strings, lists and dicts that leave them unchanged.
#pragma once

#include <string_view>

#include "llm/chat_template/arguments.h"
#include "llm/chat_template/value.h"

namespace npuforge::llm::jinja {

bool has_method(const Value& object, std::string_view name);
/// The object must have that method.
Value call_method(const Value& object, std::string_view name, const Arguments& arguments);

Text join(const List& items, const Text& separator);
List split_lines(const Text& text);

}  // namespace npuforge::llm::jinja
