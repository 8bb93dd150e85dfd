// Reads the JSON files of a tokenizer into the stages that encode and decode.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "llm/tokenizer/added_tokens.h"
#include "llm/tokenizer/bpe.h"
#include "llm/tokenizer/normalizer.h"
#include "llm/tokenizer/splitter.h"
#include "llm/tokenizer/vocabulary.h"

namespace npuforge::llm {

/// How a token's spelling becomes bytes.
struct Decoding {
  bool byte_level = false;
  bool byte_fallback = false;
  std::vector<Normalizer> replacements;
  /// Dropped once from the start of the whole text.
  std::string stripped_prefix;
};

/// In the order in which text passes through them.
struct TokenizerStages {
  AddedTokenFinder raw_tokens;
  std::vector<Normalizer> normalizers;
  AddedTokenFinder normalized_tokens;
  std::vector<Splitter> splitters;
  /// Before the splitter of this index, which may be one past the last, words get a leading space.
  std::optional<size_t> prefix_space_stage;
  Bpe model;
  std::vector<int32_t> first_tokens;
  std::vector<int32_t> last_tokens;

  Vocabulary added;
  Decoding decoding;
  std::vector<int32_t> special_tokens;  // ascending
  std::vector<int32_t> end_tokens;      // ascending

  int32_t find(std::string_view spelling) const {
    const int32_t token = added.find(spelling);
    return token != kNoToken ? token : model.vocabulary().find(spelling);
  }
};

TokenizerStages read_tokenizer_files(const std::string& folder);

}  // namespace npuforge::llm
