#include "apps/cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

namespace npuforge::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\x1B[K";

}  // namespace

Progress::Progress(std::string prefix, std::string unit)
    : prefix_(std::move(prefix)),
      unit_(std::move(unit)),
      on_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (on_terminal_ && has_shown_) std::fwrite(kEraseLine.data(), 1, kEraseLine.size(), stderr);
}

void Progress::show(size_t done, size_t total) {
  // The first item includes the time to get started, so the pace is that of the others.
  if (done == 1) first_done_ = Clock::now();
  const bool ends_a_tenth = 10 * done / total != 10 * (done - 1) / total;
  if (total == 1 || !(on_terminal_ || ends_a_tenth)) return;
  std::string line = fmt::format("{}{}/{} {}", prefix_, done, total, unit_);
  const auto left = std::chrono::round<std::chrono::seconds>(
      (Clock::now() - first_done_) / std::max<size_t>(done - 1, 1) * (total - done));
  if (done > 1 && left.count() > 0)
    line += fmt::format(", about {}:{:02} left", left.count() / 60, left.count() % 60);
  fmt::print(stderr, "{}{}{}", on_terminal_ ? kEraseLine : "", line, on_terminal_ ? "" : "\n");
  has_shown_ = true;
}

}  // namespace npuforge::cli
