// Arithmetic, comparisons, and looking inside values.
#pragma once

#include <string_view>

#include "llm/chat_template/value.h"

namespace npuforge::llm::jinja {

/// One of + - * / // % ** ~
Value apply_operator(std::string_view symbol, const Value& left, const Value& right);
/// One of == != < <= > >= in, or "not in".
bool compare(std::string_view relation, const Value& left, const Value& right);

/// `object.name`: a method first, and then an item.
Value get_attribute(const Value& object, std::string_view name);
/// `object[key]`: an item first, and then a method.
Value get_item(const Value& object, const Value& key);
Value get_slice(const Value& object, const Value& start, const Value& stop, const Value& step);

}  // namespace npuforge::llm::jinja
