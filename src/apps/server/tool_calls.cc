#include "apps/server/tool_calls.h"

#include <algorithm>
#include <utility>

namespace npuforge::server {
namespace {

constexpr std::string_view kOpen = "<tool_call>";
constexpr std::string_view kClose = "</tool_call>";
constexpr std::string_view kSpace = " \t\r\n";

}  // namespace

ToolCallReader::ToolCallReader(const Json& tools) {
  for (const Json& tool : tools) {
    const Fields function = Fields(tool, "tools[]").object("function");
    const std::optional<std::string> name = function.text("name");
    if (!name) function.refuse("name", "is missing");
    names_.push_back(*name);
  }
}

std::string ToolCallReader::push(std::string_view piece) {
  if (names_.empty()) return std::string(piece);
  held_ += piece;
  const size_t first = held_.find_first_not_of(kSpace);
  if (at_start_ && (first == std::string::npos || held_[first] == '{')) return {};
  at_start_ = false;

  size_t safe = 0;
  while (safe < held_.size() && !kOpen.starts_with(held_.substr(safe, kOpen.size()))) ++safe;
  std::string passed = held_.substr(0, safe);
  held_.erase(0, safe);
  return passed;
}

std::string ToolCallReader::finish() {
  const std::string held = std::exchange(held_, {});
  if (at_start_ && read_call(held)) return {};
  std::string text;
  std::string_view rest = held;
  while (true) {
    const size_t open = rest.find(kOpen);
    const size_t close = rest.find(kClose, open);
    if (close == std::string::npos) break;
    const size_t begin = open + kOpen.size();
    const size_t end = close + kClose.size();
    text += rest.substr(0, read_call(rest.substr(begin, close - begin)) ? open : end);
    rest.remove_prefix(end);
  }
  text += rest;
  if (!calls_.empty()) text.erase(text.find_last_not_of(kSpace) + 1);
  return text;
}

bool ToolCallReader::read_call(std::string_view text) {
  if (names_.empty()) return false;
  try {
    const Json call = parse_object(text);
    const Fields fields(call);
    const std::string name = fields.text("name").value_or("");
    const Json* arguments = fields.find(fields.find("arguments") ? "arguments" : "parameters");
    if (std::ranges::count(names_, name) == 0 || (arguments && !arguments->is_object()))
      return false;
    calls_.push_back({name, arguments ? *arguments : Json::object()});
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace npuforge::server
