// Runs the command, and turns its failure into one line and an exit code.
#include <algorithm>
#include <cstdio>

#include "apps/cli/command_line.h"
#include "npuforge/error.h"

namespace npuforge::cli {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitBadInput = 2;

void execute(int count, char** words) {
  if (const std::optional<Arguments> arguments = parse_command_line(count, words))
    arguments->command(*arguments);
  if (std::fflush(stdout) != 0)
    throw Error(Error::Kind::kFailure, "cannot write the result to stdout");
}

int report(std::string message, int exit_code) {
  // A path may hold anything, and an error is one line.
  std::ranges::replace_if(
      message, [](unsigned char character) { return character < ' '; }, '?');
  std::fflush(stdout);
  std::fprintf(stderr, "npuforge: %s\n", message.c_str());
  return exit_code;
}

}  // namespace
}  // namespace npuforge::cli

int main(int count, char** words) {
  namespace cli = npuforge::cli;
  try {
    cli::execute(count, words);
    return 0;
  } catch (const npuforge::Error& error) {
    const bool bad_input = error.kind() == npuforge::Error::Kind::kBadInput;
    return cli::report(error.what(), bad_input ? cli::kExitBadInput : cli::kExitFailure);
  } catch (const std::bad_alloc&) {
    return cli::report("out of memory", cli::kExitFailure);
  } catch (const std::exception& error) {
    return cli::report(error.what(), cli::kExitFailure);
  }
}
