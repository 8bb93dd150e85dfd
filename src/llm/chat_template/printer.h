// Values as text, spelled as Python's str and json.dumps spell them.
#pragma once

#include <optional>
#include <string>

#include "llm/chat_template/value.h"

namespace npuforge::llm::jinja {

void print(Text& output, const Value& value);
Text to_text(const Value& value);

struct JsonStyle {
  bool ensure_ascii = false;
  bool sort_keys = false;
  /// With it each item has a line of its own.
  std::optional<Text> indent;
  Text item_separator{", "};
  Text key_separator{": "};
};

Text to_json(const Value& value, const JsonStyle& style);

}  // namespace npuforge::llm::jinja
