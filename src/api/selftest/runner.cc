#include <algorithm>

#include "api/selftest/machine.h"
#include "base/error.h"

namespace npuforge {
namespace selftest {
namespace {

using Verdict = SelftestCase::Verdict;

std::optional<std::string> rule_behind(const Values& values, const std::vector<Rule>& rules) {
  for (const Rule& rule : rules) {
    if (rule.mismatches(values) == 0) return rule.name;
  }
  return std::nullopt;
}

void judge(const Case& test, const Subject& subject, SelftestCase& result) {
  const Values& expected = result.simulator_values =
      base::within("on the simulator", [&] { return test.run(subject.simulator); });
  result.simulator_rule = rule_behind(expected, test.rules);
  const Values& actual = result.board_values = test.run(subject.board);
  result.board_rule = rule_behind(actual, test.rules);
  for (const Rule& rule : test.rules) result.rules.push_back({rule.name, rule.mismatches(actual)});
  for (size_t i = 0; i < expected.size(); ++i) {
    if (actual[i] != expected[i]) result.differing.push_back(i);
  }
  result.verdict = result.differing.empty() ? Verdict::kAgrees : Verdict::kDiffers;
}

}  // namespace

Case::Case(std::string its_name, std::string its_purpose, Runner runner,
           std::vector<Rule> candidates)
    : name(std::move(its_name)),
      purpose(std::move(its_purpose)),
      run(std::move(runner)),
      rules(std::move(candidates)) {}

SelftestReport run_cases(const Subject& subject, const SelftestOptions& options) {
  SelftestReport report = subject.report;
  for (const Case& test : subject.cases) report.cases.push_back({test.name, test.purpose});
  for (size_t index = 0; index < report.cases.size(); ++index) {
    SelftestCase& result = report.cases[index];
    result.verdict = Verdict::kRunning;
    if (options.progress) options.progress(report, index);
    try {
      judge(subject.cases[index], subject, result);
    } catch (const std::exception& error) {
      result.verdict = Verdict::kFailed;
      result.error = error.what();
    }
  }
  return report;
}

}  // namespace selftest

size_t SelftestReport::count(SelftestCase::Verdict verdict) const {
  return std::ranges::count(cases, verdict, &SelftestCase::verdict);
}

SelftestReport run_selftest(const SelftestOptions& options) {
  return selftest::run_cases(selftest::find_subject(options, runtime::linux_system_calls()),
                             options);
}

}  // namespace npuforge
