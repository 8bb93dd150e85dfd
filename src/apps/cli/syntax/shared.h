// What the declarations of all commands use. This folder has only headers, for command_line.cc,
// because CLI11 adds some twenty seconds to the build for each source that includes it.
#pragma once

#include <CLI/CLI.hpp>

#include "apps/cli/commands.h"
#include "npuforge/program.h"

namespace npuforge::cli::syntax {

inline std::string examples(std::initializer_list<const char*> commands) {
  std::string text = "Examples:";
  for (const char* command : commands) text.append("\n  npuforge ").append(command);
  return text;
}

inline void set_command(CLI::App& parser, Arguments& arguments, Command command) {
  parser.callback([&arguments, command] { arguments.command = command; });
  parser.add_flag("--json", arguments.json, "Print the result as JSON");
}

/// For a command that only groups others. `names` lists them in the error.
inline void require_subcommand(CLI::App& parser, const char* names) {
  parser.require_subcommand(0, 1);
  parser.callback([&parser, names] {
    if (parser.get_subcommands().empty()) throw CLI::RequiredError(names);
  });
}

inline void add_device(
    CLI::App& parser, Arguments& arguments,
    const char* help = "auto takes a board if there is one, else the simulator") {
  parser.add_option("--device", arguments.device, help)
      ->check(CLI::IsMember({"auto", "sim", "board"}));
}

inline void add_threads(CLI::App& parser, Arguments& arguments) {
  parser.add_option("--threads", arguments.threads, "Default: one for each processor, up to 8")
      ->check(CLI::Range(1, 256));
}

inline void set_target_command(CLI::App& parser, Arguments& arguments, Command command) {
  set_command(parser, arguments, command);
  std::string names;
  for (const std::string& target : targets()) names += (names.empty() ? "" : "|") + target;
  parser.add_option("--target", arguments.target, "Default: the chip of a compiled file, else cpu")
      ->type_name(names);
  add_device(parser, arguments);
  add_threads(parser, arguments);
}

}  // namespace npuforge::cli::syntax
