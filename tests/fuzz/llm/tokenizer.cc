// A tokenizer's files, then encoding and decoding.
//
// The parts of an input: tokenizer.json, tokenizer_config.json, a text.
#include "llm/tokenizer/tokenizer.h"

#include "fuzz/fuzzing.h"
#include "fuzz/llm/inputs.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::fuzz {

void try_input(const base::SharedBytes& input) {
  std::string_view text = base::text_of(input.view());
  const Folder folder("model");
  folder.write("tokenizer.json", take_part(text));
  folder.write("tokenizer_config.json", take_part(text));
  const llm::Tokenizer tokenizer = llm::Tokenizer::load(folder.path());
  const auto decode = [&](std::span<const int32_t> tokens, bool skip_special) {
    const std::string decoded = tokenizer.decode(tokens, skip_special);
    expect(accepts([&] { llm::require_utf8(decoded); }), "decoded text is UTF-8");
  };

  // A model may say any tokens, in any order.
  const base::ByteView bytes = base::bytes_of(text);
  decode(std::vector<int32_t>(bytes.begin(), bytes.end()), true);

  decode(tokenizer.encode(text), false);
  const llm::TextRange quoted[] = {{text.size() / 3, text.size() / 2}};
  tokenizer.encode(text, {.add_special_tokens = false, .literal = quoted});
}

}  // namespace npuforge::fuzz
