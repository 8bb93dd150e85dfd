#pragma once

#include <span>
#include <string>
#include <string_view>

namespace npuforge::llm {

/// Refuses an empty stop string, and more or longer ones than are cheap to look for.
void validate_stop_strings(std::span<const std::string> stops);

/// Passes a stream of text on, up to the first stop string to be completed. Text that may be the
/// start of one waits, so the result does not depend on how the stream is cut into pieces.
class StopFilter {
 public:
  /// `stops` must be valid, and outlive the filter.
  explicit StopFilter(std::span<const std::string> stops) : stops_(stops) {}

  /// The text that is now known to stand before any stop string.
  std::string push(std::string_view piece);
  /// What was still waiting when the stream ended.
  std::string finish();

  bool has_stopped() const { return has_stopped_; }

 private:
  std::span<const std::string> stops_;
  std::string waiting_;
  bool has_stopped_ = false;
};

}  // namespace npuforge::llm
