// Runs generated layers on a board and on the simulator. Link npuforge::selftest.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "npuforge/session.h"

namespace npuforge {

/// One way in which a chip might compute what a case asks.
struct SelftestRule {
  std::string name;
  size_t mismatches = 0;  ///< how many of the board's values contradict it
};

struct SelftestCase {
  enum class Verdict {
    kNotRun,
    kRunning,  ///< in a report that was left behind, the case that stopped the machine
    kAgrees,
    kDiffers,
    kFailed,
  };

  std::string name;
  std::string purpose;
  Verdict verdict = Verdict::kNotRun;
  std::string error;  ///< why it failed

  std::vector<double> simulator_values;
  std::vector<double> board_values;
  std::vector<size_t> differing;  ///< indices into both

  /// Only a probe has candidate rules. Each side follows the one that none of its values
  /// contradicts, if there is one.
  std::vector<SelftestRule> rules;
  std::optional<std::string> simulator_rule;
  std::optional<std::string> board_rule;
};

/// It holds nothing that names a person or tells one machine from another of its kind.
struct SelftestReport {
  std::string target;
  std::string chip;
  /// Otherwise the simulator stood in for the board, which says nothing about any chip.
  bool on_board = false;
  std::string driver;
  std::string driver_version;  ///< these three are empty if the system does not say
  std::string kernel_version;
  std::string board_model;
  std::vector<SelftestCase> cases;

  size_t count(SelftestCase::Verdict verdict) const;
  bool agrees() const { return count(SelftestCase::Verdict::kAgrees) == cases.size(); }
};

struct SelftestOptions {
  std::string target;  ///< one of `selftest_targets`; empty for this machine's board
  /// Only kSimulator does without a board, and then needs a target.
  DeviceChoice device = DeviceChoice::kBoard;
  /// Called before each case, so that a report can outlast a machine that hangs. What it throws
  /// ends the test.
  std::function<void(const SelftestReport& so_far, size_t next_case)> progress;
};

std::vector<std::string> selftest_targets();

/// An Error if there is no such board. A case that fails or times out is a verdict, not an Error.
SelftestReport run_selftest(const SelftestOptions& options = {});

std::string to_json(const SelftestReport& report);

/// `path` then holds all of the JSON, or what it held before.
void write_report(const std::string& path, const SelftestReport& report);

}  // namespace npuforge
