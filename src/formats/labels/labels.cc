#include "formats/labels/labels.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/download.h"
#include "base/error.h"

namespace npuforge::labels {
namespace {

constexpr size_t kMaxIndex = 1 << 20;

std::string_view trimmed(std::string_view text, std::string_view leading = " \t\r") {
  text.remove_prefix(std::min(text.find_first_not_of(leading), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

std::optional<std::vector<std::string>> by_leading_index(
    const std::vector<std::string_view>& lines) {
  std::vector<std::string> names;
  for (const std::string_view line : lines) {
    if (line.empty()) continue;
    size_t index = 0;
    const auto [end, error] = std::from_chars(line.begin(), line.end(), index);
    const std::string_view name = trimmed({end, line.end()}, " \t:,");
    const bool separated = !name.empty() && name.begin() != end;
    // A list such as "20 km/h", "30 km/h" has numbers in its names: indices start at 0 or 1.
    const size_t highest = names.empty() ? 1 : kMaxIndex;
    if (error != std::errc() || !separated || index < names.size() || index > highest) return {};
    names.resize(index);
    names.push_back(base::printable(name));
  }
  return names;
}

}  // namespace

std::vector<std::string> parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    base::reject("this is not UTF-8 text; save the labels as UTF-8, one on each line");
  }
  text = base::without_mark(text);

  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t length = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(trimmed(text.substr(0, length)));
    text.remove_prefix(length);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  if (lines.empty()) base::reject("this file has no labels");

  if (auto names = by_leading_index(lines)) return *std::move(names);
  std::vector<std::string> names(lines.size());
  std::ranges::transform(lines, names.begin(), base::printable);
  return names;
}

}  // namespace npuforge::labels
