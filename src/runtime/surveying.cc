#include "runtime/surveying.h"

#include <algorithm>

#include "base/error.h"

namespace npuforge::runtime {

Checklist::Checklist(const std::string& family, std::string no_npu, std::string no_driver)
    : npu{family, "npu", false, std::move(no_npu)},
      driver{family, "driver", false, std::move(no_driver)},
      permission{family, "permission", false, "there is no device node to open"} {}

void note(Finding& finding, bool present, std::string detail) {
  if (finding.present) return;
  finding.present = present;
  finding.detail = std::move(detail);
}

bool mentions(const std::optional<std::string>& text, std::string_view word) {
  return text && text->find(word) != std::string::npos;
}

std::vector<std::string> list_starting_with(SystemCalls& system, const std::string& prefix) {
  std::vector<std::string> paths = system.list(prefix.substr(0, prefix.rfind('/')));
  std::erase_if(paths, [&](const std::string& path) { return !path.starts_with(prefix); });
  return paths;
}

std::optional<std::string> read_uevent(SystemCalls& system, const std::string& node) {
  return system.read_text(fmt::format("/sys/class/{}{}/device/uevent",
                                      node.starts_with("/dev/accel/") ? "accel" : "drm",
                                      node.substr(node.rfind('/'))));
}

void fail_without_board(std::string_view target, std::span<const Finding> findings) {
  const Finding& npu = findings[0];
  const Finding& driver = findings[1];
  const Finding& permission = findings[2];
  const auto missing = std::ranges::find(findings, false, &Finding::present);
  std::string cause = missing == findings.end() ? "this machine has another NPU" : missing->detail;
  // The NPU may be unknown only because its node could not be asked.
  if (!npu.present && driver.present && !permission.present) cause += "; " + permission.detail;
  base::fail("no usable {} board: {}; see `npuforge doctor`, or use the simulator", target, cause);
}

}  // namespace npuforge::runtime
