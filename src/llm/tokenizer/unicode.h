// UTF-8, and the few properties of characters that tokenizers and templates ask about.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace npuforge::llm {

inline constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

inline bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

/// Refuses `text`, naming the offset, unless it is UTF-8. The functions below rely on that.
void require_utf8(std::string_view text);

/// The offsets of the characters next to the boundary `at`.
inline size_t next_character(std::string_view text, size_t at) {
  do ++at;
  while (at < text.size() && continues_character(text[at]));
  return at;
}
inline size_t previous_character(std::string_view text, size_t at) {
  do --at;
  while (at > 0 && continues_character(text[at]));
  return at;
}

char32_t character_at(std::string_view text, size_t at);
void append_character(std::string& text, char32_t character);

/// Unicode's White_Space.
bool is_white_space(char32_t character);
/// What `\w` matches: letters, marks, decimal digits and connectors.
bool is_word_character(char32_t character);
/// Anything but controls, separators other than the space, and what is private or unassigned.
bool is_printable(char32_t character);
/// The mappings of one character to one.
char32_t to_upper(char32_t character);
char32_t to_lower(char32_t character);

/// Removes from `bytes`, which may be anything, all but an unfinished last character, and returns
/// that as UTF-8: each longest run that starts a character and breaks off becomes one U+FFFD.
std::string take_whole_characters(std::string& bytes);

}  // namespace npuforge::llm
