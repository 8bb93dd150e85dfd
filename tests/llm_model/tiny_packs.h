// The tiny packs of the shared data, their known answers, and copies to damage.
#pragma once

#include <string>
#include <vector>

#include "llm/pack/pack.h"
#include "support/random.h"
#include "support/testing.h"

namespace npuforge::test {

inline constexpr const char* kTinyPacks[] = {"llama3", "smollm2", "qwen2", "qwen3",
                                             "gemma3", "phi4",    "lfm2"};

std::string tiny_pack(const std::string& name);

/// A list of expected.json.
std::vector<int32_t> expected_tokens(const std::string& name, const std::string& key);

std::vector<float> random_floats(Random& random, size_t count);

class PackCopy {
 public:
  explicit PackCopy(const std::string& name);

  void replace_in_config(const std::string& old_text, const std::string& new_text);
  /// The bytes of a matrix in the copy.
  base::ByteSpan bytes(const llm::Slot& slot);
  /// Writes the copy and opens it.
  llm::Pack open() const;

 private:
  ScratchFolder folder_;
  llm::Pack original_;
  std::string config_;
  std::vector<uint8_t> model_;
};

}  // namespace npuforge::test
