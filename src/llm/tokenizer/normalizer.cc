#include "llm/tokenizer/normalizer.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/error.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::llm {
namespace {

constexpr auto kNfcOptions = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE);
/// Replacements multiply, and what is prepended recurs after each added token, so a few steps of a
/// bad file could otherwise fill the memory.
constexpr size_t kMaxGrowth = 16;

int combining_class(int32_t character) { return utf8proc_get_property(character)->combining_class; }

// utf8proc_NFC would do this in one call, but it orders marks in quadratic time.
void append_composed(std::string& result, std::string_view text, std::vector<int32_t>& characters) {
  characters.clear();
  for (size_t at = 0; at < text.size(); at = next_character(text, at)) {
    int32_t parts[4];  // the longest canonical decomposition
    const auto count = utf8proc_decompose_char(character_at(text, at), parts, std::size(parts),
                                               kNfcOptions, nullptr);
    characters.insert(characters.end(), parts, parts + std::min(count, std::ssize(parts)));
  }
  const auto is_mark = [](int32_t character) { return combining_class(character) != 0; };
  for (auto marks = characters.begin(); marks != characters.end();) {
    marks = std::find_if(marks, characters.end(), is_mark);
    const auto end = std::find_if_not(marks, characters.end(), is_mark);
    if (end - marks > 1) {
      std::stable_sort(marks, end, [](int32_t left, int32_t right) {
        return combining_class(left) < combining_class(right);
      });
    }
    marks = end;
  }
  characters.resize(utf8proc_normalize_utf32(characters.data(), characters.size(), kNfcOptions));
  for (const int32_t character : characters) append_character(result, character);
}

/// True of ASCII, and of U+11A7, which utf8proc 2.8 would swallow after a Hangul syllable.
bool never_joins_previous(std::string_view text, size_t at) {
  return (text[at] & 0x80) == 0 || text.substr(at).starts_with("\u11A7");
}

std::string to_nfc(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  std::vector<int32_t> characters;
  for (size_t begin = 0, end = 1; begin < text.size(); begin = end++) {
    while (end < text.size() && !never_joins_previous(text, end)) ++end;
    if (end - begin == 1) {
      result += text[begin];
    } else {
      append_composed(result, text.substr(begin, end - begin), characters);
    }
  }
  return result;
}

void check_growth(const std::string& result, size_t original_size) {
  if (result.size() > kMaxGrowth * original_size) {
    base::reject("the tokenizer makes the text over {} times as long", kMaxGrowth);
  }
}

std::string replace(std::string_view text, const Normalizer& step, size_t original_size) {
  std::string result;
  // Unlike `find`, memmem takes linear time whatever the pattern.
  while (const void* found =
             memmem(text.data(), text.size(), step.pattern.data(), step.pattern.size())) {
    const size_t before = static_cast<const char*>(found) - text.data();
    result.append(text, 0, before).append(step.content);
    check_growth(result, original_size);
    text.remove_prefix(before + step.pattern.size());
  }
  return result.append(text);
}

}  // namespace

std::string normalize(std::span<const Normalizer> steps, std::string_view text) {
  std::string result(text);
  for (const Normalizer& step : steps) {
    switch (step.kind) {
      case Normalizer::Kind::kNfc:
        result = to_nfc(result);
        break;
      case Normalizer::Kind::kPrepend:
        if (!result.empty()) result.insert(0, step.content);
        break;
      case Normalizer::Kind::kReplace:
        result = replace(result, step, text.size());
        break;
    }
    check_growth(result, text.size());
  }
  return result;
}

}  // namespace npuforge::llm
