// A template's strings: UTF-8 that remembers which of its bytes are quoted from the conversation,
// with the operations of Python's str. Offsets are in bytes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "llm/chat_template/budget.h"
#include "llm/tokenizer/tokenizer.h"

namespace npuforge::llm::jinja {

inline constexpr size_t kNowhere = std::string_view::npos;

class Text {
 public:
  Text() = default;
  explicit Text(std::string_view bytes, bool quoted = false) { append(bytes, quoted); }

  Text& append(std::string_view bytes, bool quoted = false);
  Text& append(const Text& other, size_t begin = 0, size_t end = kNowhere);
  Text slice(size_t begin, size_t end = kNowhere) const;

  std::string_view view() const { return bytes_; }
  size_t size() const { return bytes_.size(); }
  std::span<const TextRange> quoted() const { return quoted_; }
  bool is_quoted(size_t at) const;

 private:
  void mark_quoted(size_t begin, size_t end);

  std::basic_string<char, std::char_traits<char>, MeteredAllocator<char>> bytes_;
  MeteredVector<TextRange> quoted_;  // ascending, with gaps between them
};

/// Python's str.isspace.
bool is_space(char32_t character);
/// The offset of the first character from `at` on that is no space.
size_t skip_spaces(std::string_view text, size_t at);
std::string_view without_trailing_spaces(std::string_view text);

size_t count_characters(std::string_view text);
/// In linear time. kNowhere if it is absent.
size_t find_text(std::string_view text, std::string_view part, size_t from = 0);

/// Strips spaces if `characters` is null.
Text strip(const Text& text, const Text* characters, bool left, bool right);
/// All occurrences if `count` is negative.
Text replace(const Text& text, std::string_view old, const Text& replacement, int64_t count);

/// kTitle starts a word after any character without case, as str.title does, and kTitleWords after
/// a space, a hyphen or an opening bracket, as the filter does.
enum class Case { kLower, kUpper, kCapitalized, kTitle, kTitleWords };
Text change_case(const Text& text, Case style);

}  // namespace npuforge::llm::jinja
