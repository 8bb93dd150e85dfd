// All that a model's headers tell: each tensor's slot, the geometry, and what is wrong with either.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "llm/pack/geometry.h"
#include "llm/pack/model_files.h"

namespace npuforge::llm {

struct Survey : ModelFiles {
  struct Dimension {
    std::string key;
    double value;
    std::string source;
  };

  /// Indices of `tensors`. A slot that several claim has the first.
  std::map<Slot, size_t> slots;
  Geometry geometry;
  std::vector<Dimension> dimensions;
  std::vector<std::string> missing_keys;

  std::vector<std::string> unassigned;
  std::map<Slot, std::vector<std::string>> duplicates;
  std::vector<std::string> empty_slots;
  std::vector<std::string> wrong_shapes;

  /// Why no program could use the model, a sentence for each kind of fault.
  std::vector<std::string> defects;
  /// Why no forward pass here fits it, whatever its container.
  std::vector<std::string> limits;

  const StoredTensor* find(const Slot& slot) const;
  /// Whether every tensor has a known role.
  std::string note() const;
  /// Defects, limits and a container that is not a pack's.
  std::vector<std::string> obstacles_to_running() const;
  /// What a pack that runs lacks for chatting and serving.
  std::vector<std::string> obstacles_to_serving() const;
};

/// Reads no weights. Damaged files are an Error; anything else is recorded in the result.
Survey survey_model(const std::string& path, Companions companions);

}  // namespace npuforge::llm
