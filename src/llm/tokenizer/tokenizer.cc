#include "llm/tokenizer/tokenizer.h"

#include <algorithm>
#include <charconv>

#include "llm/tokenizer/tokenizer_file.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::llm {

struct Tokenizer::Parts : TokenizerStages {};

namespace {

/// One text's way through the stages.
class Encoder {
 public:
  Encoder(const TokenizerStages& stages, std::vector<int32_t>& tokens)
      : stages_(stages), tokens_(tokens) {}

  void encode(std::string_view text, std::span<const TextRange> literal) {
    for (size_t at = 0; at < text.size();) {
      const auto [range, token] = stages_.raw_tokens.find(text, at, literal, 0);
      encode_normalized(normalize(stages_.normalizers, text.substr(at, range.begin - at)), literal,
                        at);
      if (token != kNoToken) tokens_.push_back(token);
      at = range.end;
    }
  }

 private:
  // `offset` matters to special tokens alone, and those are here only if nothing normalises.
  void encode_normalized(std::string_view text, std::span<const TextRange> literal, size_t offset) {
    for (size_t at = 0; at < text.size();) {
      const auto [range, token] = stages_.normalized_tokens.find(text, at, literal, offset);
      if (range.begin > at) encode_words(text.substr(at, range.begin - at), 0);
      if (token != kNoToken) tokens_.push_back(token);
      at = range.end;
    }
  }

  void encode_words(std::string_view text, size_t stage) {
    if (stage == stages_.prefix_space_stage && text[0] != ' ') {
      encode_words(std::string(1, ' ').append(text), stage);
    } else if (stage == stages_.splitters.size()) {
      stages_.model.encode(text, scratch_, tokens_);
    } else {
      stages_.splitters[stage].split(
          text, [this, stage](std::string_view word) { encode_words(word, stage + 1); });
    }
  }

  const TokenizerStages& stages_;
  std::vector<int32_t>& tokens_;
  Bpe::Scratch scratch_;
};

std::string bytes_of_token(const TokenizerStages& stages, int32_t token) {
  const Decoding& decoding = stages.decoding;
  const std::string_view added = stages.added.spelling(token);
  std::string spelling = normalize(
      decoding.replacements, added.empty() ? stages.model.vocabulary().spelling(token) : added);
  if (decoding.byte_level && added.empty()) return bytes_of_byte_level_spelling(spelling);
  if (decoding.byte_fallback && spelling.size() == 6 && spelling.starts_with("<0x") &&
      spelling.back() == '>') {
    uint8_t byte = 0;
    if (std::from_chars(&spelling[3], &spelling[5], byte, 16).ptr == &spelling[5]) {
      spelling.assign(1, static_cast<char>(byte));
    }
  }
  return spelling;
}

}  // namespace

Tokenizer Tokenizer::load(const std::string& folder) {
  Tokenizer tokenizer;
  tokenizer.parts_ = std::make_shared<const Parts>(Parts{read_tokenizer_files(folder)});
  return tokenizer;
}

std::vector<int32_t> Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  require_utf8(text);
  std::vector<int32_t> tokens;
  if (options.add_special_tokens) tokens = parts_->first_tokens;
  Encoder(*parts_, tokens).encode(text, options.literal);
  if (options.add_special_tokens) {
    tokens.insert(tokens.end(), parts_->last_tokens.begin(), parts_->last_tokens.end());
  }
  return tokens;
}

std::string Tokenizer::decode(std::span<const int32_t> tokens, bool skip_special_tokens) const {
  StreamDecoder decoder(*this, skip_special_tokens);
  std::string text;
  for (const int32_t token : tokens) text += decoder.push(token);
  return text + decoder.finish();
}

int32_t Tokenizer::size() const {
  return std::max(parts_->model.vocabulary().size(), parts_->added.size());
}

std::optional<int32_t> Tokenizer::find(std::string_view spelling) const {
  const int32_t token = parts_->find(spelling);
  return token == kNoToken ? std::nullopt : std::optional(token);
}

bool Tokenizer::is_special(int32_t token) const {
  return std::binary_search(parts_->special_tokens.begin(), parts_->special_tokens.end(), token);
}

std::span<const int32_t> Tokenizer::end_tokens() const { return parts_->end_tokens; }

StreamDecoder::StreamDecoder(Tokenizer tokenizer, bool skip_special_tokens)
    : tokenizer_(std::move(tokenizer)), skip_special_tokens_(skip_special_tokens) {}

std::string StreamDecoder::push(int32_t token) {
  if (skip_special_tokens_ && tokenizer_.is_special(token)) return {};
  unfinished_ += bytes_of_token(*tokenizer_.parts_, token);
  std::string text = take_whole_characters(unfinished_);
  if (at_start_ && !text.empty()) {
    at_start_ = false;
    const std::string& prefix = tokenizer_.parts_->decoding.stripped_prefix;
    if (text.starts_with(prefix)) text.erase(0, prefix.size());
  }
  return text;
}

std::string StreamDecoder::finish() {
  const bool broke_off = !unfinished_.empty();
  unfinished_.clear();
  return std::string(broke_off ? kReplacementCharacter : "");
}

}  // namespace npuforge::llm
