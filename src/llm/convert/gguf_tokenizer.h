// A GGUF file's tokenizer, as the files of Hugging Face.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "formats/gguf/gguf.h"

namespace npuforge::llm {

/// tokenizer.json, for byte-level BPE and SentencePiece's BPE. GGUF only names the rule by which
/// the first splits text into words, so this is null for an unknown name: a guess would give wrong
/// tokens.
nlohmann::json tokenizer_of(const gguf::Contents& contents);

/// tokenizer_config.json, with the chat template. Null without a vocabulary.
nlohmann::json tokenizer_config_of(const gguf::Contents& contents);

}  // namespace npuforge::llm
