#include <algorithm>

#include "base/error.h"
#include "base/thread_pool.h"
#include "llm/chat_template/chat_template.h"
#include "llm/model/checks.h"
#include "llm/pack/pack.h"
#include "llm/tokenizer/text_file.h"
#include "npuforge/llm.h"

namespace npuforge {
namespace {

std::vector<int32_t> encode_greeting(const llm::ChatTemplate& chat_template,
                                     const llm::Tokenizer& tokenizer) {
  const llm::Prompt prompt =
      chat_template.render({.messages = R"([{"role": "user", "content": "Hi"}])"});
  if (prompt.text.find("Hi") == std::string::npos)
    base::reject("the chat template leaves out the user's message");
  return prompt.encode(tokenizer);
}

/// Says what was done, or throws the Error that `generate` would meet.
std::string try_text_files(const llm::Pack& pack) {
  const llm::Tokenizer tokenizer = llm::Tokenizer::load(pack.folder());
  const std::optional<llm::ChatTemplate> chat_template = llm::ChatTemplate::load(pack.folder());
  const std::vector<int32_t> prompt =
      chat_template ? encode_greeting(*chat_template, tokenizer) : tokenizer.encode("Hi");
  const int64_t vocabulary = pack.geometry().vocabulary;
  for (const std::span<const int32_t> tokens : {std::span(prompt), tokenizer.end_tokens()}) {
    if (std::ranges::any_of(tokens, [&](int32_t token) { return token >= vocabulary; }))
      base::reject(
          "token {} is beyond the model's {}; the tokenizer's files may be another model's",
          std::ranges::max(tokens), vocabulary);
  }
  return fmt::format(
      "the tokenizer has {} tokens for the model's {}, and {} of them end a reply; {}",
      tokenizer.size(), vocabulary, tokenizer.end_tokens().size(),
      chat_template ? "the chat template renders a message" : "there is no chat template");
}

PackCheck check_text_files(const llm::Pack& pack) {
  PackCheck check{
      "text_files_work", "skipped", "there is no tokenizer.json",
      "encoding one message as `generate` does; it cannot show that the files are this model's"};
  if (!llm::file_exists(pack.folder() + "/tokenizer.json")) return check;
  try {
    check.finding = try_text_files(pack);
    check.verdict = "passed";
  } catch (const Error& error) {
    check.finding = base::printable(error.what());
    check.verdict = "failed";
  }
  return check;
}

}  // namespace

std::vector<PackCheck> check_pack(const std::string& folder, int threads) {
  const llm::Pack pack(folder);
  std::vector<PackCheck> checks;
  for (const llm::Check& check : llm::check_pack(pack, base::thread_count(threads))) {
    const char* verdict = check.verdict == llm::Verdict::kPassed   ? "passed"
                          : check.verdict == llm::Verdict::kFailed ? "failed"
                                                                   : "skipped";
    checks.push_back({check.name, verdict, check.finding, check.rests_on});
  }
  checks.push_back(check_text_files(pack));
  return checks;
}

}  // namespace npuforge
