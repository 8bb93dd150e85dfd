// Byte-pair encoding of one word: it starts as one token a character, and neighbours merge, always
// the pair of the lowest rank first and the leftmost of equals.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "llm/tokenizer/vocabulary.h"

namespace npuforge::llm {

struct BpeOptions {
  /// Words start as bytes, in the byte-level spelling, and not as characters.
  bool byte_level = false;
  /// A character without a token becomes tokens such as <0xE2>.
  bool byte_fallback = false;
  /// A word that is a token is that token, whatever its merges would give.
  bool ignore_merges = false;
  /// Stands for what has no token; without it that is dropped.
  int32_t unknown = kNoToken;
  bool fuse_unknown = false;
};

/// `left` followed by `right` becomes `merged`.
struct Merge {
  int32_t left = kNoToken;
  int32_t right = kNoToken;
  int32_t merged = kNoToken;
};

class Bpe {
 public:
  /// Memory that one word leaves for the next.
  struct Scratch {
    struct Symbol {
      int32_t token;  // kNoToken once merged into its left neighbour
      int32_t previous;
      int32_t next;
    };
    std::vector<Symbol> symbols;
    std::vector<uint64_t> queue;  // rank << 32 | position
    std::string spelling;
  };

  Bpe() = default;
  /// `merges` go by rank. No word ever yields one of `reserved`, which is ascending, unless it is
  /// the unknown token: some vocabularies could otherwise assemble a special token from text.
  Bpe(Vocabulary vocabulary, std::vector<Merge> merges, std::vector<int32_t> reserved,
      const BpeOptions& options);

  /// Appends the tokens of `word`, in O(n log n).
  void encode(std::string_view word, Scratch& scratch, std::vector<int32_t>& tokens) const;

  const Vocabulary& vocabulary() const { return vocabulary_; }

 private:
  static constexpr int32_t kNoRank = -1;

  size_t slot_of(int32_t left, int32_t right) const;
  int32_t find_unreserved(std::string_view spelling) const;
  void split_into_symbols(std::string_view word, std::vector<Scratch::Symbol>& symbols) const;
  void merge_symbols(Scratch& scratch) const;

  Vocabulary vocabulary_;
  std::vector<Merge> merges_;
  std::vector<int32_t> ranks_;  // open addressing by pair; a power of two, at most half full
  std::vector<int32_t> reserved_;
  BpeOptions options_;
  std::array<int32_t, 256> byte_tokens_{};
};

}  // namespace npuforge::llm
