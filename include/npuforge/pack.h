// Describing and making language-model packs. Link npuforge::pack.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "npuforge/error.h"

namespace npuforge {

/// One tensor of a model, and its slot.
struct PackTensor {
  std::string name;
  std::string file;  ///< without the folder
  std::string type;  ///< such as "BF16", or the format of its tiles; empty if its file is absent
  std::vector<int64_t> shape;  ///< as stored
  uint64_t bytes = 0;

  std::string role;   ///< empty if no role is known, and then so is the rest
  std::string tower;  ///< "text", "draft", "vision" or "audio"
  std::string part;   ///< such as "weight" or "bias"
  int layer = -1;
  int expert = -1;
};

/// A size or a constant of the model.
struct PackDimension {
  std::string key;  ///< as config.json spells it
  double value = 0;
  std::string source;  ///< such as "config.json" or "tensor shapes"
};

struct PackDuplicate {
  std::string slot;
  std::vector<std::string> names;
};

/// What the headers of a model's files say.
struct PackPlan {
  std::string container;  ///< "q4nx", "safetensors" or "gguf"
  std::vector<std::string> files;
  std::string model_type;
  std::vector<PackDimension> geometry;
  std::vector<std::string> missing_geometry;  ///< keys

  std::vector<PackTensor> tensors;
  /// Roles outside the text tower are such as "vision.q_proj". With the entry "unassigned", if any
  /// tensor is, the counts sum to the number of tensors.
  std::map<std::string, int64_t> role_counts;
  std::vector<std::string> unassigned;
  std::vector<PackDuplicate> duplicates;
  std::vector<std::string> empty_slots;
  std::vector<std::string> wrong_shapes;
  std::string note;  ///< whether every tensor has a known role

  bool usable = false;    ///< each tensor has a slot of its own and its shape, and none is lacking
  bool runnable = false;  ///< it is also a pack, of a family and in formats that run here
  bool servable = false;  ///< it also has a tokenizer and a chat template
  std::vector<std::string> obstacles;  ///< one sentence for each reason why not
};

/// Reads headers and no weights. `path` is a folder, or a .q4nx, .safetensors, index or .gguf file.
/// A damaged file is an Error; a model that is merely incomplete or strange is described.
PackPlan plan_pack(const std::string& path);

struct ConvertedTensor {
  std::string name;  ///< in the pack
  std::string type;
  uint64_t bytes = 0;
  double relative_error = 0;  ///< the norm of the change in the weights, over their norm
  double max_error = 0;
};

struct PackOptions {
  /// "q4_0", "q4_1" or "q8". If empty, a GGUF tensor of such a type keeps it, and others get q4_1.
  std::string type;
  int threads = 0;  ///< 0: one for each processor
  /// Called after each tensor. If it throws, the conversion stops and leaves nothing behind.
  std::function<void(const ConvertedTensor& tensor, size_t done, size_t total)> progress;
  /// Once it is true, the conversion soon ends likewise, with an Error. A signal handler may set
  /// it.
  const std::atomic<bool>* stop = nullptr;
};

struct PackConversion {
  std::vector<ConvertedTensor> tensors;
  std::vector<std::string> skipped;    ///< the source's tensors for vision, audio and drafting
  std::vector<std::string> files;      ///< in the folder
  uint64_t bytes = 0;                  ///< of model.q4nx
  std::vector<std::string> obstacles;  ///< to serving the result, such as an absent tokenizer
};

/// Makes a pack of Hugging Face safetensors or a GGUF file, holding a few rows in memory at a time.
/// `folder` must be absent or empty; it appears whole or not at all.
PackConversion convert_pack(const std::string& source, const std::string& folder,
                            const PackOptions& options = {});

}  // namespace npuforge
