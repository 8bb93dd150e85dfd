#include "llm/generation/stop_filter.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace npuforge::llm {
namespace {

constexpr size_t kMostStops = 64;
constexpr size_t kLongestStop = 1024;

}  // namespace

void validate_stop_strings(std::span<const std::string> stops) {
  if (stops.size() > kMostStops)
    base::reject("there are {} stop strings, and the limit is {}", stops.size(), kMostStops);
  for (const std::string& stop : stops) {
    if (stop.empty() || stop.size() > kLongestStop)
      base::reject("a stop string has {} bytes, and must have from 1 to {}", stop.size(),
                   kLongestStop);
  }
}

std::string StopFilter::push(std::string_view piece) {
  if (has_stopped_) return {};
  waiting_ += piece;

  // Where the match ends and begins: the first to end wins, and then the longest.
  std::pair match(std::string::npos, std::string::npos);
  for (const std::string& stop : stops_) {
    if (const size_t begin = waiting_.find(stop); begin != std::string::npos)
      match = std::min(match, std::pair(begin + stop.size(), begin));
  }
  if (match.second != std::string::npos) {
    has_stopped_ = true;
    return finish().substr(0, match.second);
  }

  const auto may_begin_a_stop = [&](std::string_view rest) {
    return std::ranges::any_of(stops_,
                               [&](const std::string& stop) { return stop.starts_with(rest); });
  };
  size_t safe = 0;
  while (safe < waiting_.size() && !may_begin_a_stop(std::string_view(waiting_).substr(safe)))
    ++safe;
  std::string passed = waiting_.substr(0, safe);
  waiting_.erase(0, safe);
  return passed;
}

std::string StopFilter::finish() { return std::exchange(waiting_, {}); }

}  // namespace npuforge::llm
