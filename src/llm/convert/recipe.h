// Which tensors a pack will have, and how each comes from the source.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/safetensors/safetensors.h"
#include "llm/pack/stored_form.h"

namespace npuforge::llm {

struct Recipe {
  safetensors::Entry entry;
  std::optional<TileFormat> format;  ///< none: plain bfloat16

  std::string source_name;
  const gguf::BlockType* source_type = nullptr;
  base::SharedBytes source;  ///< the rows to take
  Extent extent;             ///< of these rows; a vector has one column
  Extent padded;             ///< with the zeros that follow them

  /// If not 0, the source has heads of this many rows, in which the two that RoPE turns together
  /// are neighbours.
  int64_t interleaved_head = 0;
  float factor = 1;
  float addend = 0;
  /// For each column, how much an error there matters; may be empty.
  std::vector<float> importance;
};

/// In the order of the file, with their offsets. The survey must have neither defects nor limits.
/// Without a `format`, a GGUF tensor keeps its own if it can, and others get q4_1.
std::vector<Recipe> plan_recipes(const Survey& survey, std::optional<TileFormat> format);

}  // namespace npuforge::llm
