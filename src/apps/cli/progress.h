#pragma once

#include <chrono>
#include <cstddef>
#include <string>

namespace npuforge::cli {

/// Tells stderr how far a job of more than one item has come: a terminal gets one line that is
/// rewritten and at last erased, and a log gets a line for each tenth.
class Progress {
 public:
  /// A line is "`prefix`3/10 `unit`".
  explicit Progress(std::string prefix = "", std::string unit = "inputs");
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(size_t done, size_t total);

 private:
  using Clock = std::chrono::steady_clock;

  std::string prefix_;
  std::string unit_;
  bool on_terminal_;
  bool has_shown_ = false;
  Clock::time_point first_done_;
};

}  // namespace npuforge::cli
