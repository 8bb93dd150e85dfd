// What the surveys of all NPU families share.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "npuforge/finding.h"
#include "runtime/system_calls.h"

namespace npuforge::runtime {

template <typename Board>
struct Survey {
  std::vector<Board> boards;      ///< ready for use
  std::vector<Finding> findings;  ///< the NPU, the driver, the permission
};

/// The findings of a survey that is under way. Each starts as missing.
struct Checklist {
  /// The texts say what it means if no trace of the NPU, or of its driver, turns up.
  Checklist(const std::string& family, std::string no_npu, std::string no_driver);

  std::vector<Finding> findings() const { return {npu, driver, permission}; }

  Finding npu;
  Finding driver;
  Finding permission;
};

/// Updates a finding, unless its subject was already found present.
void note(Finding& finding, bool present, std::string detail);

/// For a file of /sys, which may be absent.
bool mentions(const std::optional<std::string>& text, std::string_view word);

/// The paths that start with `prefix`, such as "/dev/dri/renderD".
std::vector<std::string> list_starting_with(SystemCalls& system, const std::string& prefix);

/// Of the device behind a node of /dev/dri or /dev/accel. It tells whose node that is, even to
/// those who cannot open it.
std::optional<std::string> read_uevent(SystemCalls& system, const std::string& node);

/// Tells a user who insists on a board for `target` why a Survey has none.
[[noreturn]] void fail_without_board(std::string_view target, std::span<const Finding> findings);

}  // namespace npuforge::runtime
