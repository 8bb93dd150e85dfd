#include "apps/cli/command_line.h"

#include <algorithm>

#include "apps/cli/syntax/applications.h"
#include "apps/cli/syntax/boards.h"
#include "apps/cli/syntax/language_models.h"
#include "apps/cli/syntax/models.h"
#include "base/error.h"

namespace npuforge::cli {
namespace {

struct Subcommand {
  const char* name;
  const char* summary;
  void (*declare)(CLI::App&, Arguments&);
};

constexpr Subcommand kSubcommands[] = {
    {"run", "Run a model and print its answer", syntax::declare_run},
    {"compile", "Compile a model and say where each operator went", syntax::declare_compile},
    {"compare", "Compare a target with the reference, and find the first wrong layer",
     syntax::declare_compare},
    {"convert", "Write a model as TOSA 1.0", syntax::declare_convert},
    {"bench", "Time a model, on random inputs unless some are given", syntax::declare_bench},
    {"inspect", "Show what a model, a program or a pack holds", syntax::declare_inspect},
    {"disasm", "Show a program's steps and NPU commands by field name", syntax::declare_disasm},
    {"doctor", "Say which NPU, driver and permission is present or missing",
     syntax::declare_doctor},
    {"selftest", "Hold a board against the simulator, and write a report to send us",
     syntax::declare_selftest},
    {"app", "Run an AMD XDNA application, or patch its sequence", syntax::declare_app},
    {"pack", "Describe, make or test a language-model pack", syntax::declare_pack},
    {"generate", "Print a language model's reply to a prompt", syntax::declare_generate},
    {"chat", "Talk with a language model, one message on each line of stdin", syntax::declare_chat},
    {"serve", "Serve a language model over HTTP, as OpenAI and Ollama do", syntax::declare_serve}};

/// A shell variable that is not set gives such a value, which would pass for an option left out.
void refuse_empty_values(const CLI::App& parser) {
  constexpr std::string_view kTexts[] = {"--prompt", "--system", "--stop", "--tokens"};
  for (const CLI::Option* option : parser.get_options()) {
    if (std::ranges::count(option->results(), "") != 0 &&
        std::ranges::count(kTexts, option->get_name()) == 0)
      base::reject("{}: it must not be empty; see --help", option->get_name());
  }
  for (const CLI::App* subcommand : parser.get_subcommands()) refuse_empty_values(*subcommand);
}

}  // namespace

std::optional<Arguments> parse_command_line(int count, char** words) {
  Arguments arguments;
  CLI::App app("npuforge: compile models for edge NPUs, and run them with or without a board",
               "npuforge");
  app.set_version_flag("--version", "npuforge " NPUFORGE_VERSION);
  app.require_subcommand(0, 1);
  app.footer(syntax::examples({"run model.tflite cat.jpg --target a311d --labels labels.txt",
                               "compare model.tflite photos/ --target a311d --html report.html",
                               "chat packs/SmolLM2", "compare --help"}));
  for (const Subcommand& subcommand : kSubcommands) {
    CLI::App* parser = app.add_subcommand(subcommand.name, subcommand.summary);
    // Declaring options is much of the program's start-up, so that waits for the command's name.
    parser->preparse_callback([&, parser](size_t) { subcommand.declare(*parser, arguments); });
  }
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    base::reject("{}; see --help", error.what());
  }
  if (!arguments.command) base::reject("name a command, such as run or compile; see --help");
  refuse_empty_values(app);
  return arguments;
}

}  // namespace npuforge::cli
