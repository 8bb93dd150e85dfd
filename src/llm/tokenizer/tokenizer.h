// Text to token ids and back, as a model's tokenizer.json describes it: see docs/llm-text.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace npuforge::llm {

/// The bytes from `begin` up to `end` of some text.
struct TextRange {
  size_t begin = 0;
  size_t end = 0;
};

struct EncodeOptions {
  /// Adds what the file's post-processor puts around a text, such as a first token. Turn it off
  /// for the output of a chat template, which writes those tokens itself.
  bool add_special_tokens = true;
  /// Ascending, disjoint ranges that no special token may touch: its spelling there is text.
  std::span<const TextRange> literal;
};

/// Immutable, cheap to copy, and safe to use on several threads at once.
class Tokenizer {
 public:
  /// Reads `folder`/tokenizer.json, and the end tokens from tokenizer_config.json,
  /// generation_config.json and config.json where they exist. Refuses by name what it cannot do.
  static Tokenizer load(const std::string& folder);

  /// Refuses text that is not UTF-8.
  std::vector<int32_t> encode(std::string_view text, const EncodeOptions& options = {}) const;
  /// What a StreamDecoder gives for these tokens.
  std::string decode(std::span<const int32_t> tokens, bool skip_special_tokens = true) const;

  /// One more than the largest id. A model's embedding table may have more rows.
  int32_t size() const;
  /// The id of a token as tokenizer.json spells it, such as "<|im_end|>".
  std::optional<int32_t> find(std::string_view spelling) const;
  bool is_special(int32_t token) const;
  /// Generation stops at any of these. Ascending; empty if no file names one.
  std::span<const int32_t> end_tokens() const;

 private:
  friend class StreamDecoder;
  struct Parts;

  std::shared_ptr<const Parts> parts_;
};

/// Turns tokens into text one at a time. Every piece that it returns is whole UTF-8: the start of a
/// character waits for its rest, and bytes that can form none become U+FFFD.
class StreamDecoder {
 public:
  explicit StreamDecoder(Tokenizer tokenizer, bool skip_special_tokens = true);

  /// The text that `token` completes, which may be none. An id without a token gives none.
  std::string push(int32_t token);
  /// U+FFFD if the last character was left unfinished, and otherwise nothing.
  std::string finish();

 private:
  Tokenizer tokenizer_;
  bool skip_special_tokens_;
  bool at_start_ = true;
  std::string unfinished_;
};

}  // namespace npuforge::llm
