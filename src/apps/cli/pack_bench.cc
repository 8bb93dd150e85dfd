#include <algorithm>
#include <random>

#include "apps/cli/language.h"
#include "base/error.h"

namespace npuforge::cli {
namespace {

constexpr int kDefaultPromptTokens = 128;
constexpr int kDefaultNewTokens = 64;
constexpr int kDefaultRuns = 3;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

void pack_bench(const Arguments& arguments) {
  if (!arguments.inputs.empty())
    base::reject("{}: a pack is timed on a random prompt, and takes no INPUT", arguments.model);
  LanguageModelOptions without_text = model_options(arguments);
  without_text.read_tokenizer = false;
  LanguageModel model(arguments.model, without_text);

  // The defaults shrink to fit a short context.
  const LanguageArguments& language = arguments.language;
  const size_t prompt_tokens = language.prompt_tokens.value_or(
      std::clamp<size_t>(model.context() / 2, 1, kDefaultPromptTokens));
  const size_t new_tokens =
      language.new_tokens.value_or(std::clamp<size_t>(model.context() / 4, 1, kDefaultNewTokens));
  // The prompt's pass gives the first token, so timing N passes takes one token more.
  const GenerateOptions options{.new_tokens = new_tokens + 1};
  if (prompt_tokens + *options.new_tokens > model.context())
    base::reject("--prompt-tokens {} and --new-tokens {} must add up to less than the context, {}",
                 prompt_tokens, new_tokens, model.context());
  std::vector<int32_t> prompt(prompt_tokens);
  std::minstd_rand random;
  std::ranges::generate(prompt, [&] { return random() % model.vocabulary(); });

  // This brings the weights into memory.
  model.generate(std::span(prompt).first(1), {.new_tokens = 1});
  const int runs = arguments.runs != 0 ? arguments.runs : kDefaultRuns;
  std::vector<double> prefill_seconds;
  std::vector<double> decode_seconds;
  for (int run = 0; run < runs; ++run) {
    model.forget();
    const Reply reply = model.generate(prompt, options);
    prefill_seconds.push_back(reply.prefill_seconds);
    decode_seconds.push_back(reply.decode_seconds);
  }
  const double ttft_ms = median(prefill_seconds) * 1000;
  const double prefill_tps = static_cast<double>(prompt_tokens) / median(prefill_seconds);
  const double decode_tps =
      new_tokens == 0 ? 0 : static_cast<double>(new_tokens) / median(decode_seconds);

  if (arguments.json) {
    print_json({{"target", model.target()},
                {"device", model.device()},
                {"threads", model.threads()},
                {"kernel_set", model.kernel_set()},
                {"version", NPUFORGE_VERSION},
                {"runs", runs},
                {"prompt_tokens", prompt_tokens},
                {"new_tokens", new_tokens},
                {"prefill_tps", prefill_tps},
                {"decode_tps", decode_tps},
                {"ttft_ms", ttft_ms}});
    return;
  }
  fmt::print("Timed on {} (median of {} runs; threads: {}; kernels: {}; {})\n", describe(model),
             runs, model.threads(), model.kernel_set(), "npuforge " NPUFORGE_VERSION);
  fmt::print("prefill {:8.1f} tokens/s over {} tokens; the first token after {:.1f} ms\n",
             prefill_tps, prompt_tokens, ttft_ms);
  fmt::print("decode  {:8.1f} tokens/s over {} tokens\n", decode_tps, new_tokens);
}

}  // namespace npuforge::cli
