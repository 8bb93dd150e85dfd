#include "npuforge/selftest.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "apps/cli/commands.h"
#include "apps/cli/loading.h"
#include "base/error.h"
#include "base/file_names.h"

namespace npuforge::cli {
namespace {

using Verdict = SelftestCase::Verdict;

std::string finding_of(const SelftestCase& test) {
  if (test.verdict == Verdict::kFailed) return "failed   " + base::printable(test.error);
  if (test.verdict == Verdict::kAgrees)
    return test.board_rule ? "agrees   " + *test.board_rule : "agrees";
  if (test.board_rule && test.board_rule != test.simulator_rule) {
    return fmt::format("differs  board: {}; simulator: {}", *test.board_rule,
                       test.simulator_rule.value_or("no listed rule"));
  }
  double largest = 0;
  for (const size_t i : test.differing)
    largest = std::max(largest, std::abs(test.board_values[i] - test.simulator_values[i]));
  return fmt::format(
      "differs  in {} of {} values, by up to {:g}{}", test.differing.size(),
      test.board_values.size(), largest,
      test.rules.empty() ? "" : "; " + test.board_rule.value_or("no listed rule fits"));
}

void print_case(const SelftestCase& test) {
  fmt::print("{:<24} {}\n", test.name, finding_of(test));
  std::fflush(stdout);
}

void print_heading(const SelftestReport& report) {
  fmt::print("{}, {}\n\n", report.chip,
             report.on_board ? "through " + report.driver + ", against the simulator"
                             : "no board: the simulator against itself");
}

std::string path_for(const Arguments& arguments, const SelftestReport& report) {
  if (!arguments.output.empty()) return arguments.output;
  return fmt::format("selftest-{}{}.json", report.target, report.on_board ? "" : "-sim");
}

}  // namespace

void selftest(const Arguments& arguments) {
  std::error_code unreadable;
  if (std::filesystem::is_regular_file(arguments.output, unreadable) &&
      !base::has_ending(arguments.output, ".json")) {
    base::reject("{}: -o would overwrite this file; name a .json file", arguments.output);
  }
  const auto progress = [&](const SelftestReport& so_far, size_t next) {
    write_report(path_for(arguments, so_far), so_far);
    if (arguments.json) return;
    if (next == 0) return print_heading(so_far);
    print_case(so_far.cases[next - 1]);
  };
  const SelftestReport report =
      run_selftest({arguments.target, device_choice(arguments), progress});
  const std::string path = path_for(arguments, report);
  write_report(path, report);

  const size_t differing = report.count(Verdict::kDiffers);
  const size_t failed = report.count(Verdict::kFailed);
  if (arguments.json) {
    fmt::print("{}\n", to_json(report));
  } else {
    print_case(report.cases.back());
    fmt::print("\n{} cases agree, {} differ, {} failed. Wrote {}.\n{}\n",
               report.count(Verdict::kAgrees), differing, failed, base::printable(path),
               report.on_board ? "Please send us that file, whatever it says."
                               : "No board took part, so this says nothing of the chip.");
  }
  if (!report.agrees()) {
    base::fail("{} of {} cases do not agree with the simulator; see {}", differing + failed,
               report.cases.size(), path);
  }
}

}  // namespace npuforge::cli
