// Spellings and their ids, in three flat arrays: a quarter of a million load without a quarter of a
// million allocations.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace npuforge::llm {

inline constexpr int32_t kNoToken = -1;

/// Refuses an id that is negative or beyond any real vocabulary.
int32_t checked_token_id(int64_t id);

class Vocabulary {
 public:
  /// Refuses an id that has a spelling already.
  void add(std::string_view text, int32_t id);
  /// Makes `find` see what was added.
  void index();

  int32_t find(std::string_view text) const;
  /// Empty for an id without a token.
  std::string_view spelling(int32_t id) const;
  int32_t size() const { return static_cast<int32_t>(places_.size()); }

 private:
  struct Place {
    uint32_t offset = 0;
    uint32_t size = 0;
  };

  size_t slot_of(std::string_view text) const;

  std::string spellings_;
  std::vector<Place> places_;
  std::vector<int32_t> slots_{kNoToken};  // open addressing; a power of two, at most half full
};

/// Byte-level vocabularies spell each of the 256 bytes with one printable character.
void append_byte_level_spelling(std::string& spelling, std::string_view bytes);
/// The reverse. A spelling with any other character stands for itself.
std::string bytes_of_byte_level_spelling(std::string_view spelling);

}  // namespace npuforge::llm
