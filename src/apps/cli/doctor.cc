#include <fmt/core.h>

#include <algorithm>

#include "apps/cli/commands.h"
#include "apps/cli/report.h"

namespace npuforge::cli {

void doctor(const Arguments& arguments) {
  const std::vector<Finding> findings = diagnose();
  if (arguments.json) {
    Json result{{"instruction_set", instruction_set()}, {"targets", targets()}};
    for (const auto& [family, subject, present, detail] : findings) {
      result["findings"].push_back(
          {{"family", family}, {"subject", subject}, {"present", present}, {"detail", detail}});
    }
    print_json(result);
    return;
  }
  fmt::print("{:<8} {:<11} {:<8} {}\n", "cpu", "kernels", "present", instruction_set());
  for (const auto& [family, subject, present, detail] : findings) {
    fmt::print("{:<8} {:<11} {:<8} {}\n", family, subject, present ? "present" : "missing", detail);
  }
  if (!std::ranges::all_of(findings, &Finding::present)) {
    fmt::print("Without a usable board, NPU targets run on the simulator.\n");
  }
  fmt::print("With a board, `npuforge selftest` holds it against the simulator.\n");
}

}  // namespace npuforge::cli
