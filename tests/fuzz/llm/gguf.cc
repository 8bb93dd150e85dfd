// The container, then the plan, the pack that it converts to, and that pack's tokenizer.
#include "formats/gguf/gguf.h"

#include "fuzz/fuzzing.h"
#include "fuzz/llm/inputs.h"
#include "llm/chat_template/chat_template.h"
#include "npuforge/pack.h"

namespace npuforge::fuzz {
namespace {

/// An input need hold only the header: its last bytes, repeated, stand for so many more.
constexpr size_t kPatternBytes = 32;
constexpr size_t kWeightBytes = 96 << 10;

}  // namespace

void try_input(const base::SharedBytes& input) {
  accepts([&] { gguf::read(input.view()); });

  const std::string_view text = base::text_of(input.view());
  if (text.size() < kPatternBytes) return;
  const Folder folder("model");
  const std::string_view pattern = text.substr(text.size() - kPatternBytes);
  folder.write("model.gguf", std::string(text) + repeated(pattern, kWeightBytes));
  if (!plan_pack(folder.path()).usable) return;

  constexpr const char* kTypes[] = {"", "q4_0", "q4_1", "q8"};
  const Folder pack("pack");
  convert_pack(folder.path(), pack.path(), {.type = kTypes[text.back() & 3], .threads = 1});
  const llm::Tokenizer tokenizer = llm::Tokenizer::load(pack.path());
  tokenizer.decode(tokenizer.encode("<s>ab a 12é<|end|> b"));
  llm::ChatTemplate::load(pack.path());
}

}  // namespace npuforge::fuzz
