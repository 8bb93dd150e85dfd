#include "apps/cli/language.h"

#include <unistd.h>

#include <algorithm>

#include "apps/cli/loading.h"
#include "base/error.h"
#include "base/file_names.h"

namespace npuforge::cli {
namespace {

void print_piece(std::string_view piece) {
  static const bool on_terminal = isatty(STDOUT_FILENO) != 0;
  for (const char& character : piece) {
    // A prompt can make a model write anything, and a terminal would obey it.
    const bool is_spacing = character == '\n' || character == '\t';
    if (on_terminal && !is_spacing) {
      std::fputs(base::printable({&character, 1}).c_str(), stdout);
    } else {
      std::fputc(character, stdout);
    }
  }
  if (std::fflush(stdout) != 0) base::fail("cannot write the result to stdout");
}

}  // namespace

bool is_language_model(const std::string& path) {
  constexpr std::string_view kEndings[] = {".q4nx", ".gguf", ".safetensors",
                                           ".safetensors.index.json"};
  return base::is_folder(path) || std::ranges::any_of(kEndings, [&](std::string_view ending) {
           return base::has_ending(path, ending);
         });
}

LanguageModelOptions model_options(const Arguments& arguments) {
  return {.threads = arguments.threads,
          .context = static_cast<size_t>(arguments.language.context),
          .precise = arguments.language.precise,
          .target = arguments.target.empty() ? "cpu" : arguments.target,
          .device = device_choice(arguments)};
}

std::string describe(const LanguageModel& model) {
  if (model.device() == "cpu") return "this machine's processor";
  return fmt::format("{} on the {}, with every projection on the NPU", model.target(),
                     model.device() == "sim" ? "simulator" : "board");
}

void announce_npu(const LanguageModel& model, const Arguments& arguments) {
  if (model.device() != "cpu" && !arguments.json)
    fmt::print(stderr, "Running on {}\n", describe(model));
}

GenerateOptions generate_options(const Arguments& arguments) {
  const LanguageArguments& language = arguments.language;
  GenerateOptions options{.sampling = language.sampling,
                          .new_tokens = language.new_tokens,
                          .stop = language.stop,
                          .ignore_end = language.ignore_end};
  if (!arguments.json) options.on_text = print_piece;
  return options;
}

std::vector<ChatMessage> opening_messages(const Arguments& arguments) {
  if (!arguments.language.system) return {};
  return {{"system", *arguments.language.system}};
}

Json to_json(const Reply& reply, size_t prompt_tokens, const LanguageModel& model) {
  return {{"text", reply.text},
          {"tokens", reply.tokens},
          {"ending", name_of(reply.ending)},
          {"prompt_tokens", prompt_tokens},
          {"reused_tokens", reply.reused_tokens},
          {"prefill_ms", reply.prefill_seconds * 1000},
          {"decode_ms", reply.decode_seconds * 1000},
          {"target", model.target()},
          {"device", model.device()}};
}

}  // namespace npuforge::cli
