#include <fmt/format.h>
#include <unistd.h>

#include <sstream>

#include "apps/cli/language.h"
#include "base/download.h"
#include "base/error.h"
#include "base/file.h"
#include "npuforge/io.h"

namespace npuforge::cli {
namespace {

/// A small model can repeat itself until the context is full.
constexpr size_t kDefaultNewTokens = 256;
constexpr size_t kLargestPromptFile = 16 << 20;

/// Stops once it has more than a prompt may.
std::string read_standard_input() {
  std::string text;
  for (int character = 0; text.size() <= kLargestPromptFile && (character = std::getchar()) != EOF;)
    text += static_cast<char>(character);
  return text;
}

/// With the line ends of Unix, and without the last, which an editor adds.
std::string prompt_of(std::string_view contents) {
  if (contents.size() > kLargestPromptFile)
    base::reject("it has more than {} bytes, which is the limit", kLargestPromptFile);
  std::string text;
  for (const char character : base::without_mark(contents)) {
    if (character == '\n' && text.ends_with('\r')) text.pop_back();
    text += character;
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::string read_prompt(const std::string& path) {
  if (path == "-" || path == "/dev/stdin")
    return base::within("stdin", [] { return prompt_of(read_standard_input()); });
  const base::SharedBytes file = base::map_file(path);
  return base::within(path, [&] { return prompt_of(base::text_of(file.view())); });
}

/// CLI11 would read an empty word as 0, and 010 as 8.
std::vector<int32_t> parse_tokens(const std::string& list) {
  std::vector<int32_t> tokens;
  std::istringstream stream(list + ",");
  while (stream.peek() != EOF) {
    char separator = 0;
    if (!(stream >> tokens.emplace_back() >> separator) || separator != ',')
      base::reject("--tokens: item {} is not a token id; give a list such as 1,2,3", tokens.size());
  }
  return tokens;
}

std::vector<int32_t> encode_prompt(const LanguageModel& model, const Arguments& arguments) {
  const LanguageArguments& language = arguments.language;
  if (language.tokens) return parse_tokens(*language.tokens);
  const std::string text = language.prompt ? *language.prompt : read_prompt(language.prompt_file);
  if (language.raw || (!model.has_chat_template() && !language.system)) return model.encode(text);
  std::vector<ChatMessage> messages = opening_messages(arguments);
  messages.push_back({"user", text});
  return model.encode_chat(messages);
}

void write_logits(LanguageModel& model, std::span<const int32_t> prompt, const std::string& path) {
  const std::vector<float> rows = model.logits(prompt);
  const TensorInfo tensor{
      .shape = {static_cast<int32_t>(prompt.size()), static_cast<int32_t>(model.vocabulary())}};
  write_npy(path, tensor, {reinterpret_cast<const uint8_t*>(rows.data()), tensor.bytes()});
}

}  // namespace

void generate(const Arguments& arguments) {
  const LanguageArguments& language = arguments.language;
  if (!language.prompt && language.prompt_file.empty() && !language.tokens)
    base::reject("give --prompt, --prompt-file (- is stdin) or --tokens; see --help");
  LanguageModel model(arguments.model, model_options(arguments));
  const std::vector<int32_t> prompt = encode_prompt(model, arguments);
  GenerateOptions options = generate_options(arguments);
  options.new_tokens = options.new_tokens.value_or(kDefaultNewTokens);
  model.validate(prompt, options);
  announce_npu(model, arguments);
  if (!language.logits.empty()) write_logits(model, prompt, language.logits);
  const Reply reply = model.generate(prompt, options);

  if (arguments.json) {
    print_json(to_json(reply, prompt.size(), model));
    return;
  }
  if (!model.has_tokenizer()) fmt::print("{}", fmt::join(reply.tokens, ","));
  fmt::print("\n");
  if (isatty(STDERR_FILENO) == 0) return;
  if (reply.ending == Reply::Ending::kContextFull)
    fmt::print(stderr, "The context of {} tokens is full.\n", model.context());
  if (reply.ending == Reply::Ending::kTokenLimit && !language.new_tokens)
    fmt::print(stderr, "Cut after {} tokens; see --new-tokens.\n", kDefaultNewTokens);
}

}  // namespace npuforge::cli
