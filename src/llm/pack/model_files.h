// Finds a model's files and lists their tensors, in whichever container they are.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "formats/gguf/gguf.h"
#include "llm/pack/config.h"
#include "llm/pack/slot.h"

namespace npuforge::llm {

inline constexpr std::string_view kPackFile = "model.q4nx";

enum class Container : uint8_t { kQ4nx, kSafetensors, kGguf };

std::string_view name_of(Container container);

struct ModelFile {
  std::string name;            ///< inside the folder
  base::SharedBytes bytes;     ///< empty for a shard that an index names and the folder lacks
  Tower tower = Tower::kText;  ///< what its name says that it holds
};

struct StoredTensor {
  std::string name;
  size_t file = 0;
  std::string type;  ///< as its container spells it; empty if only an index lists the tensor
  std::vector<int64_t> shape;
  base::ByteView bytes;
  std::optional<Slot> slot;  ///< left for the survey to fill

  bool is_present() const { return !type.empty(); }
};

struct ModelFiles {
  Container container = Container::kQ4nx;
  std::string folder;
  std::vector<ModelFile> files;
  std::vector<StoredTensor> tensors;
  Config config;
  bool has_config_file = false;  ///< beside a GGUF file, one counts only if it is that model's
  gguf::Contents gguf;           ///< of the first file, if it is one

  std::string path_of(std::string_view name) const;
  bool has_file(std::string_view name) const;
};

/// Whether to read a pack's files for vision, audio and drafting too.
enum class Companions : uint8_t { kSkip, kRead };

/// `path` is a folder, a container, or the index of a sharded one.
ModelFiles read_model_files(const std::string& path, Companions companions);

}  // namespace npuforge::llm
