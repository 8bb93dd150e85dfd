#include "llm/chat_template/text.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::llm::jinja {
namespace {

auto first_range_past(std::span<const TextRange> ranges, size_t at) {
  return std::partition_point(ranges.begin(), ranges.end(),
                              [at](const TextRange& range) { return range.end <= at; });
}

}  // namespace

Text& Text::append(std::string_view bytes, bool quoted) {
  if (size() + bytes.size() > kMaxTextBytes) {
    base::reject("a text grows past {} MiB", kMaxTextBytes >> 20);
  }
  spend_on_bytes(bytes.size());
  if (quoted) mark_quoted(size(), size() + bytes.size());
  bytes_.append(bytes);
  return *this;
}

Text& Text::append(const Text& other, size_t begin, size_t end) {
  end = std::min(end, other.size());
  const size_t start = size();
  append(other.view().substr(begin, end - begin));
  const std::span<const TextRange> ranges = other.quoted();
  for (auto range = first_range_past(ranges, begin); range != ranges.end() && range->begin < end;
       ++range) {
    spend_steps(1);
    mark_quoted(start + std::max(range->begin, begin) - begin,
                start + std::min(range->end, end) - begin);
  }
  return *this;
}

Text Text::slice(size_t begin, size_t end) const {
  Text part;
  part.append(*this, begin, end);
  return part;
}

bool Text::is_quoted(size_t at) const {
  const auto range = first_range_past(quoted(), at);
  return range != quoted().end() && range->begin <= at;
}

void Text::mark_quoted(size_t begin, size_t end) {
  if (begin == end) return;
  if (!quoted_.empty() && quoted_.back().end == begin) {
    quoted_.back().end = end;
  } else {
    quoted_.push_back({begin, end});
  }
}

bool is_space(char32_t character) {
  return is_white_space(character) || (character >= 0x1C && character <= 0x1F);
}

size_t skip_spaces(std::string_view text, size_t at) {
  for (; at < text.size() && is_space(character_at(text, at)); at = next_character(text, at)) {
    spend_steps(1);
  }
  return at;
}

std::string_view without_trailing_spaces(std::string_view text) {
  while (!text.empty()) {
    const size_t last = previous_character(text, text.size());
    if (!is_space(character_at(text, last))) break;
    spend_steps(1);
    text = text.substr(0, last);
  }
  return text;
}

size_t count_characters(std::string_view text) {
  spend_on_bytes(text.size());
  return text.size() - std::count_if(text.begin(), text.end(), continues_character);
}

size_t find_text(std::string_view text, std::string_view part, size_t from) {
  const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
  const size_t at = found != nullptr ? static_cast<const char*>(found) - text.data() : kNowhere;
  spend_on_bytes(std::min(at, text.size()) - from + part.size());
  return at;
}

Text strip(const Text& text, const Text* characters, bool left, bool right) {
  const std::string_view view = text.view();
  const auto is_stripped = [&](size_t at) {
    spend_steps(1);
    if (characters == nullptr) return is_space(character_at(view, at));
    const std::string_view character = view.substr(at, next_character(view, at) - at);
    return find_text(characters->view(), character) != kNowhere;
  };
  size_t begin = 0;
  size_t end = view.size();
  while (left && begin < end && is_stripped(begin)) begin = next_character(view, begin);
  while (right && begin < end && is_stripped(previous_character(view, end))) {
    end = previous_character(view, end);
  }
  return text.slice(begin, end);
}

Text replace(const Text& text, std::string_view old, const Text& replacement, int64_t count) {
  Text result;
  size_t done = 0;
  for (size_t from = 0; count != 0 && from <= text.size(); count -= count > 0 ? 1 : 0) {
    const size_t found = find_text(text.view(), old, from);
    if (found == kNowhere) break;
    result.append(text, done, found).append(replacement);
    done = found + old.size();
    from = old.empty() ? next_character(text.view(), found) : done;
  }
  result.append(text, done);
  return result;
}

Text change_case(const Text& text, Case style) {
  Text result;
  bool upper = style != Case::kLower;
  for (size_t at = 0; at < text.size(); at = next_character(text.view(), at)) {
    const char32_t character = character_at(text.view(), at);
    std::string changed;
    append_character(changed, upper ? to_upper(character) : to_lower(character));
    result.append(changed, text.is_quoted(at));
    if (style == Case::kTitle) {
      upper = to_upper(character) == to_lower(character);
    } else if (style == Case::kTitleWords) {
      upper = is_space(character) || std::u32string_view(U"-([{<").find(character) != kNowhere;
    } else {
      upper = style == Case::kUpper;
    }
  }
  return result;
}

}  // namespace npuforge::llm::jinja
