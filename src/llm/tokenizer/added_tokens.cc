#include "llm/tokenizer/added_tokens.h"

#include <algorithm>

#include "base/error.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::llm {
namespace {

/// Bounds the work at each byte of a text.
constexpr size_t kMaxTokenBytes = 512;

uint64_t edge(uint64_t node, char byte) { return node << 8 | static_cast<uint8_t>(byte); }

bool touches(std::span<const TextRange> ranges, size_t begin, size_t end) {
  const auto first = std::partition_point(
      ranges.begin(), ranges.end(), [&](const TextRange& range) { return range.end <= begin; });
  return first != ranges.end() && first->begin < end;
}

}  // namespace

void AddedTokenFinder::add(AddedToken token) {
  if (token.content.empty()) return;
  if (token.content.size() > kMaxTokenBytes) {
    base::reject("token {} is longer than {} bytes", token.id, kMaxTokenBytes);
  }
  uint32_t node = 0;
  for (const char byte : token.content) {
    const auto [child, is_new] = children_.try_emplace(edge(node, byte), token_of_node_.size());
    if (is_new) token_of_node_.push_back(-1);
    node = child->second;
  }
  starts_token_[static_cast<uint8_t>(token.content[0])] = true;
  token_of_node_[node] = static_cast<int32_t>(tokens_.size());
  tokens_.push_back(std::move(token));
}

const AddedToken* AddedTokenFinder::longest_at(std::string_view text, size_t at) const {
  const AddedToken* longest = nullptr;
  for (uint32_t node = 0; at < text.size(); ++at) {
    const auto child = children_.find(edge(node, text[at]));
    if (child == children_.end()) break;
    node = child->second;
    if (token_of_node_[node] >= 0) longest = &tokens_[token_of_node_[node]];
  }
  return longest;
}

AddedTokenFinder::Match AddedTokenFinder::find(std::string_view text, size_t from,
                                               std::span<const TextRange> literal,
                                               size_t offset) const {
  const auto before = [&](size_t at) { return character_at(text, previous_character(text, at)); };
  for (size_t begin = from; begin < text.size(); ++begin) {
    if (!starts_token_[static_cast<uint8_t>(text[begin])]) continue;
    const AddedToken* token = longest_at(text, begin);
    if (token == nullptr) continue;

    size_t end = begin + token->content.size();
    const bool inside_word =
        token->single_word && ((begin > 0 && is_word_character(before(begin))) ||
                               (end < text.size() && is_word_character(character_at(text, end))));
    if (inside_word || (token->special && touches(literal, offset + begin, offset + end))) {
      begin = end - 1;
      continue;
    }
    while (token->strips_left && begin > from && is_white_space(before(begin))) {
      begin = previous_character(text, begin);
    }
    while (token->strips_right && end < text.size() && is_white_space(character_at(text, end))) {
      end = next_character(text, end);
    }
    return {{begin, end}, token->id};
  }
  return {{text.size(), text.size()}};
}

}  // namespace npuforge::llm
