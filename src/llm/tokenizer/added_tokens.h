// Tokens that are looked for whole, before the text around them is split into words.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "llm/tokenizer/tokenizer.h"
#include "llm/tokenizer/vocabulary.h"

namespace npuforge::llm {

struct AddedToken {
  std::string content;
  int32_t id = kNoToken;
  bool special = false;
  /// It counts only between characters that belong to no word.
  bool single_word = false;
  /// It swallows the white space on that side.
  bool strips_left = false;
  bool strips_right = false;
};

/// A trie of added tokens.
class AddedTokenFinder {
 public:
  struct Match {
    TextRange range;
    int32_t token = kNoToken;
  };

  void add(AddedToken token);

  /// The leftmost and then longest token from `from` on, or kNoToken and an empty range at the end.
  /// `text` starts at `offset` of the text that the `literal` ranges describe.
  Match find(std::string_view text, size_t from, std::span<const TextRange> literal,
             size_t offset) const;

 private:
  const AddedToken* longest_at(std::string_view text, size_t at) const;

  std::vector<AddedToken> tokens_;
  std::array<bool, 256> starts_token_{};
  std::unordered_map<uint64_t, uint32_t> children_;  // by node << 8 | byte
  std::vector<int32_t> token_of_node_{-1};           // an index of tokens_
};

}  // namespace npuforge::llm
