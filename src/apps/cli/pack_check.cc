#include <algorithm>

#include "apps/cli/language.h"
#include "base/error.h"

namespace npuforge::cli {

void pack_check(const Arguments& arguments) {
  const std::vector<PackCheck> checks = check_pack(arguments.model, arguments.threads);
  const auto count = [&](const char* verdict) {
    return std::ranges::count(checks, verdict, &PackCheck::verdict);
  };
  if (arguments.json) {
    Json list = Json::array();
    for (const PackCheck& check : checks) {
      list.push_back({{"name", check.name},
                      {"verdict", check.verdict},
                      {"finding", check.finding},
                      {"rests_on", check.rests_on}});
    }
    print_json({{"passed", count("failed") == 0}, {"checks", list}});
  } else {
    for (const PackCheck& check : checks) {
      fmt::print("{:<8} {}: {}\n", check.verdict, check.name, check.finding);
      if (!check.rests_on.empty()) fmt::print("         rests on: {}\n", check.rests_on);
    }
    fmt::print("{} passed, {} failed, {} skipped\n", count("passed"), count("failed"),
               count("skipped"));
  }
  if (count("failed") != 0)
    base::fail("{}: {} of {} checks failed", arguments.model, count("failed"), checks.size());
}

}  // namespace npuforge::cli
