#pragma once

#include "llm/convert/draft_folder.h"
#include "llm/pack/survey.h"

namespace npuforge::llm {

/// Gives `folder` the model's configuration, tokenizer and chat template: copies of the source's
/// files where it has them, and otherwise what its GGUF metadata says.
void write_text_files(const Survey& survey, DraftFolder& folder);

}  // namespace npuforge::llm
