#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "npuforge/selftest.h"

namespace npuforge {
namespace {

using Json = nlohmann::ordered_json;
using Verdict = SelftestCase::Verdict;

constexpr int kFormat = 1;
constexpr size_t kMostListedDifferences = 64;
constexpr const char* kVerdicts[] = {"not run", "running", "agrees", "differs", "failed"};

/// JSON has no number for what is not finite.
Json number(double value) {
  if (!std::isfinite(value)) return fmt::format("{}", value);
  const bool is_whole = value == std::trunc(value) && std::abs(value) < 0x1p53;
  return is_whole ? Json(static_cast<int64_t>(value)) : Json(value);
}

Json or_null(const std::optional<std::string>& text) { return text ? Json(*text) : Json(); }

void add_differences(const SelftestCase& test, Json& json) {
  double largest = 0;
  Json listed = Json::array();
  for (const size_t index : test.differing) {
    const double expected = test.simulator_values[index];
    const double actual = test.board_values[index];
    largest = std::max(largest, std::isnan(actual) ? HUGE_VAL : std::abs(actual - expected));
    if (listed.size() < kMostListedDifferences)
      listed.push_back(
          {{"index", index}, {"simulator", number(expected)}, {"board", number(actual)}});
  }
  json["values"] = test.board_values.size();
  json["differing"] = test.differing.size();
  json["largest_difference"] = number(largest);
  json["differences"] = std::move(listed);
}

Json describe(const SelftestCase& test) {
  Json json{{"name", test.name},
            {"purpose", test.purpose},
            {"verdict", kVerdicts[static_cast<size_t>(test.verdict)]}};
  if (test.verdict == Verdict::kFailed) json["error"] = test.error;
  if (test.verdict != Verdict::kAgrees && test.verdict != Verdict::kDiffers) return json;
  add_differences(test, json);
  if (test.rules.empty()) return json;
  json["board_rule"] = or_null(test.board_rule);
  json["simulator_rule"] = or_null(test.simulator_rule);
  for (const auto& [name, mismatches] : test.rules)
    json["rules"].push_back({{"name", name}, {"mismatches", mismatches}});
  // A rule that nobody thought of can be worked out only from all the values.
  if (!test.board_rule) {
    std::string values;
    for (const double value : test.board_values) values += fmt::format("{} ", value);
    values.pop_back();
    json["board_values"] = values;
  }
  return json;
}

}  // namespace

std::string to_json(const SelftestReport& report) {
  Json json{{"format", kFormat},
            {"npuforge", NPUFORGE_VERSION},
            {"target", report.target},
            {"chip", report.chip},
            {"device", report.on_board ? "board" : "sim"},
            {"driver", report.driver},
            {"driver_version", report.driver_version},
            {"kernel_version", report.kernel_version},
            {"board_model", report.board_model},
            {"instruction_set", instruction_set()},
            {"complete", report.count(Verdict::kNotRun) + report.count(Verdict::kRunning) == 0},
            {"agrees", report.agrees()}};
  if (!report.on_board) json["note"] = "the simulator against itself: this says nothing of a chip";
  json["cases"] = Json::array();
  for (const SelftestCase& test : report.cases) json["cases"].push_back(describe(test));
  return json.dump(1, ' ', false, Json::error_handler_t::replace);
}

void write_report(const std::string& path, const SelftestReport& report) {
  base::write_file(path, {base::bytes_of(to_json(report) + "\n")});
}

}  // namespace npuforge
