#include "llm/tokenizer/bpe.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "base/error.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::llm {

Bpe::Bpe(Vocabulary vocabulary, std::vector<Merge> merges, std::vector<int32_t> reserved,
         const BpeOptions& options)
    : vocabulary_(std::move(vocabulary)),
      merges_(std::move(merges)),
      ranks_(std::bit_ceil(2 * merges_.size() + 1), kNoRank),
      reserved_(std::move(reserved)),
      options_(options) {
  for (size_t rank = 0; rank < merges_.size(); ++rank) {
    const Merge& merge = merges_[rank];
    if (std::binary_search(reserved_.begin(), reserved_.end(), merge.merged)) continue;
    ranks_[slot_of(merge.left, merge.right)] = static_cast<int32_t>(rank);
  }
  for (int byte = 0; byte < 256; ++byte) {
    std::string spelling;
    if (options.byte_level) {
      append_byte_level_spelling(spelling, std::string(1, static_cast<char>(byte)));
    } else if (options.byte_fallback) {
      spelling = fmt::format("<0x{:02X}>", byte);
    }
    byte_tokens_[byte] = vocabulary_.find(spelling);
  }
}

size_t Bpe::slot_of(int32_t left, int32_t right) const {
  const size_t mask = ranks_.size() - 1;
  const uint64_t pair = static_cast<uint64_t>(left) << 24 | static_cast<uint32_t>(right);
  for (size_t slot = pair * 0x9E3779B97F4A7C15 >> 36;; ++slot) {
    const int32_t rank = ranks_[slot & mask];
    if (rank == kNoRank || (merges_[rank].left == left && merges_[rank].right == right)) {
      return slot & mask;
    }
  }
}

int32_t Bpe::find_unreserved(std::string_view spelling) const {
  const int32_t token = vocabulary_.find(spelling);
  return std::binary_search(reserved_.begin(), reserved_.end(), token) ? kNoToken : token;
}

void Bpe::split_into_symbols(std::string_view word, std::vector<Scratch::Symbol>& symbols) const {
  symbols.clear();
  const auto add = [&](int32_t token) {
    if (token == kNoToken) {
      token = options_.unknown;
      const bool repeats = !symbols.empty() && symbols.back().token == token;
      if (token == kNoToken || (options_.fuse_unknown && repeats)) return;
    }
    const auto position = static_cast<int32_t>(symbols.size());
    symbols.push_back({token, position - 1, position + 1});
  };
  const auto byte_token = [&](char byte) { return byte_tokens_[static_cast<uint8_t>(byte)]; };

  if (options_.byte_level) {
    for (const char byte : word) add(byte_token(byte));
    return;
  }
  for (size_t at = 0; at < word.size();) {
    const std::string_view character = word.substr(at, next_character(word, at) - at);
    at += character.size();
    const int32_t token = find_unreserved(character);
    if (token == kNoToken && std::all_of(character.begin(), character.end(),
                                         [&](char byte) { return byte_token(byte) != kNoToken; })) {
      for (const char byte : character) add(byte_token(byte));
    } else {
      add(token);
    }
  }
}

void Bpe::merge_symbols(Scratch& scratch) const {
  auto& symbols = scratch.symbols;
  auto& queue = scratch.queue;
  const auto end = static_cast<int32_t>(symbols.size());
  const auto offer = [&](int32_t position) {
    if (position < 0 || symbols[position].next == end) return;
    const Scratch::Symbol& left = symbols[position];
    const int32_t rank = ranks_[slot_of(left.token, symbols[left.next].token)];
    if (rank == kNoRank) return;
    queue.push_back(static_cast<uint64_t>(rank) << 32 | static_cast<uint32_t>(position));
    std::push_heap(queue.begin(), queue.end(), std::greater<>());
  };

  for (int32_t position = 0; position < end; ++position) offer(position);
  while (!queue.empty()) {
    std::pop_heap(queue.begin(), queue.end(), std::greater<>());
    const Merge& merge = merges_[queue.back() >> 32];
    const auto position = static_cast<int32_t>(queue.back());
    queue.pop_back();

    // An offer stays in the queue when another merge takes one of its two symbols.
    Scratch::Symbol& left = symbols[position];
    if (left.token != merge.left || left.next == end) continue;
    Scratch::Symbol& right = symbols[left.next];
    if (right.token != merge.right) continue;

    left.token = merge.merged;
    left.next = right.next;
    right.token = kNoToken;
    if (left.next != end) symbols[left.next].previous = position;
    offer(left.previous);
    offer(position);
  }
}

void Bpe::encode(std::string_view word, Scratch& scratch, std::vector<int32_t>& tokens) const {
  if (word.size() >= INT32_MAX) base::reject("the text has a word of 2 GiB or more");
  if (options_.ignore_merges) {
    scratch.spelling.clear();
    if (options_.byte_level) append_byte_level_spelling(scratch.spelling, word);
    const int32_t token = find_unreserved(options_.byte_level ? scratch.spelling : word);
    if (token != kNoToken) return tokens.push_back(token);
  }
  split_into_symbols(word, scratch.symbols);
  merge_symbols(scratch);
  for (const Scratch::Symbol& symbol : scratch.symbols) {
    if (symbol.token != kNoToken) tokens.push_back(symbol.token);
  }
}

}  // namespace npuforge::llm
