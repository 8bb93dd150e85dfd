// The arguments of a call.
#pragma once

#include <initializer_list>
#include <string_view>

#include "llm/chat_template/value.h"

namespace npuforge::llm::jinja {

struct Arguments {
  List positional;
  /// Each keyword and then its value, as in a dict.
  List keywords;

  /// One value for each of `parameters`, undefined where none was given. Refuses any other
  /// argument, so that none is ignored.
  List bind(std::initializer_list<std::string_view> parameters) const;
};

}  // namespace npuforge::llm::jinja
