#include "llm/tokenizer/unicode.h"

#include <utf8proc.h>

#include <cstdint>

#include "base/error.h"

namespace npuforge::llm {
namespace {

struct Sequence {
  size_t sound;   // bytes that are right so far
  size_t needed;  // 1 for a byte that starts nothing
};

// utf8proc says only that a sequence is bad, and not whether more bytes could mend it.
Sequence sequence_at(std::string_view bytes, size_t at) {
  const auto lead = static_cast<uint8_t>(bytes[at]);
  if (lead < 0x80) return {1, 1};
  if (lead < 0xC2 || lead > 0xF4) return {0, 1};
  const size_t needed = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  // The second byte rules out overlong forms, surrogates and values past U+10FFFF.
  int low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  int high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  size_t sound = 1;
  for (; sound < needed && at + sound < bytes.size(); ++sound, low = 0x80, high = 0xBF) {
    const auto byte = static_cast<uint8_t>(bytes[at + sound]);
    if (byte < low || byte > high) break;
  }
  return {sound, needed};
}

}  // namespace

void require_utf8(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const auto [sound, needed] = sequence_at(text, at);
    if (sound < needed) base::reject("the text is not UTF-8 at byte {}", at);
    at += sound;
  }
}

char32_t character_at(std::string_view text, size_t at) {
  int32_t character = 0;
  utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data() + at), text.size() - at,
                   &character);
  return character;
}

void append_character(std::string& text, char32_t character) {
  uint8_t bytes[4];
  const size_t size = utf8proc_encode_char(character, bytes);
  text.append(reinterpret_cast<const char*>(bytes), size);
}

bool is_white_space(char32_t character) {
  if ((character >= '\t' && character <= '\r') || character == 0x85) return true;
  const auto category = utf8proc_category(character);
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

bool is_word_character(char32_t character) {
  const auto category = utf8proc_category(character);
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC || character == 0x200C || character == 0x200D;
}

bool is_printable(char32_t character) {
  const auto category = utf8proc_category(character);
  return character == ' ' || (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS);
}

char32_t to_upper(char32_t character) { return utf8proc_toupper(character); }
char32_t to_lower(char32_t character) { return utf8proc_tolower(character); }

std::string take_whole_characters(std::string& bytes) {
  std::string text;
  size_t at = 0;
  while (at < bytes.size()) {
    const auto [sound, needed] = sequence_at(bytes, at);
    if (sound == needed) {
      text.append(bytes, at, sound);
    } else if (at + sound == bytes.size()) {
      break;
    } else {
      text += kReplacementCharacter;
    }
    at += sound == 0 ? 1 : sound;
  }
  bytes.erase(0, at);
  return text;
}

}  // namespace npuforge::llm
