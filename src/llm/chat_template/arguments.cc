#include "llm/chat_template/arguments.h"

#include <algorithm>

#include "base/error.h"

namespace npuforge::llm::jinja {

List Arguments::bind(std::initializer_list<std::string_view> parameters) const {
  if (positional.size() > parameters.size()) {
    base::reject("expected at most {} arguments, not {}", parameters.size(), positional.size());
  }
  List values = positional;
  values.resize(parameters.size());
  for (size_t at = 0; at < keywords.size(); at += 2) {
    const std::string_view keyword = keywords[at].text().view();
    const auto* parameter = std::find(parameters.begin(), parameters.end(), keyword);
    if (parameter == parameters.end()) base::reject("the argument `{}` is not supported", keyword);
    values[parameter - parameters.begin()] = keywords[at + 1];
  }
  return values;
}

}  // namespace npuforge::llm::jinja
