// The commands about this machine.
#pragma once

#include "apps/cli/syntax/shared.h"

namespace npuforge::cli::syntax {

inline void declare_doctor(CLI::App& parser, Arguments& arguments) {
  set_target_command(parser, arguments, doctor);
  parser.footer(examples({"doctor", "doctor --json"}));
}

inline void declare_selftest(CLI::App& parser, Arguments& arguments) {
  set_command(parser, arguments, selftest);
  parser.add_option("--target", arguments.target,
                    "An NPU target, or phoenix for XDNA (default: this machine's board)");
  add_device(parser, arguments, "sim runs the simulator against itself; the others need a board");
  parser.add_option("-o,--output", arguments.output,
                    "The report to write (default: selftest-TARGET.json)");
  parser.footer(examples(
      {"selftest", "selftest -o report.json --json", "selftest --target a311d --device sim"}));
}

}  // namespace npuforge::cli::syntax
