#include "llm/tokenizer/vocabulary.h"

#include <array>
#include <bit>

#include "base/error.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::llm {
namespace {

constexpr int64_t kMaxTokens = 1 << 22;

/// Visible Latin-1 characters stand for themselves, and the other 68 bytes follow from U+0100.
struct ByteAlphabet {
  std::array<uint16_t, 256> character{};
  std::array<int16_t, 256 + 68> byte{};

  constexpr ByteAlphabet() {
    byte.fill(-1);
    uint16_t spare = 256;
    for (uint16_t value = 0; value < 256; ++value) {
      const bool visible = (value > 0x20 && value < 0x7F) || (value > 0xA0 && value != 0xAD);
      character[value] = visible ? value : spare++;
      byte[character[value]] = value;
    }
  }
};
constexpr ByteAlphabet kAlphabet;

}  // namespace

int32_t checked_token_id(int64_t id) {
  if (id < 0 || id >= kMaxTokens) {
    base::reject("the token id {} is outside 0 to {}", id, kMaxTokens - 1);
  }
  return static_cast<int32_t>(id);
}

void Vocabulary::add(std::string_view text, int32_t id) {
  if (!spelling(id).empty()) base::reject("two tokens have the id {}", id);
  if (spellings_.size() + text.size() > UINT32_MAX) base::reject("the vocabulary exceeds 4 GiB");
  if (id >= size()) places_.resize(id + 1);
  places_[id] = {static_cast<uint32_t>(spellings_.size()), static_cast<uint32_t>(text.size())};
  spellings_ += text;
}

void Vocabulary::index() {
  slots_.assign(std::bit_ceil(2 * places_.size() + 1), kNoToken);
  for (int32_t id = 0; id < size(); ++id) {
    if (places_[id].size != 0) slots_[slot_of(spelling(id))] = id;
  }
}

size_t Vocabulary::slot_of(std::string_view text) const {
  const size_t mask = slots_.size() - 1;
  size_t slot = std::hash<std::string_view>{}(text)&mask;
  while (slots_[slot] != kNoToken && spelling(slots_[slot]) != text) slot = (slot + 1) & mask;
  return slot;
}

int32_t Vocabulary::find(std::string_view text) const { return slots_[slot_of(text)]; }

std::string_view Vocabulary::spelling(int32_t id) const {
  if (id < 0 || id >= size()) return {};
  return {spellings_.data() + places_[id].offset, places_[id].size};
}

void append_byte_level_spelling(std::string& spelling, std::string_view bytes) {
  for (const char byte : bytes) {
    const uint16_t character = kAlphabet.character[static_cast<uint8_t>(byte)];
    if (character < 0x80) {
      spelling += byte;
    } else {
      append_character(spelling, character);
    }
  }
}

std::string bytes_of_byte_level_spelling(std::string_view spelling) {
  std::string bytes;
  for (size_t at = 0; at < spelling.size(); at = next_character(spelling, at)) {
    const char32_t character = character_at(spelling, at);
    if (character >= kAlphabet.byte.size() || kAlphabet.byte[character] < 0) {
      return std::string(spelling);
    }
    bytes += static_cast<char>(kAlphabet.byte[character]);
  }
  return bytes;
}

}  // namespace npuforge::llm
