// A template's source as tokens, with white space around tags handled as Jinja does under
// trim_blocks and lstrip_blocks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace npuforge::llm::jinja {

struct Token {
  enum class Type {
    kData,    // text outside tags
    kSymbol,  // an operator, a bracket, or one of {{ }} {% %}
    kName,
    kString,  // with its escapes resolved
    kInteger,
    kFloat,
    kEnd,
  };

  Type type;
  std::string text;
  int line;
};

/// The last token is kEnd. Errors start with the line.
std::vector<Token> tokenize(std::string_view source);

}  // namespace npuforge::llm::jinja
