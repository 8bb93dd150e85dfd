#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>

#include "runtime/simulated_memory.h"

namespace npuforge::runtime {

/// Counts the memory that a simulator keeps for decoded jobs. Jobs are untrusted, and many small
/// ones could each ask for their own packing of the same large weights. Past the limit a simulator
/// drops what it has decoded, and decodes it again for each run.
class Budget {
 public:
  /// Counts some bytes while it lives.
  class Charge {
   public:
    Charge(Budget& budget, size_t bytes) : budget_(budget), bytes_(bytes) {
      budget_.spent_ += bytes;
    }
    Charge(const Charge&) = delete;
    Charge& operator=(const Charge&) = delete;
    ~Charge() { budget_.spent_ -= bytes_; }

   private:
    Budget& budget_;
    size_t bytes_;
  };

  explicit Budget(size_t bytes) : limit_(bytes) {}

  /// Packing doubles the size of weights, and padding adds to that.
  void allow_for(const Region& weights) {
    if (regions_.emplace(weights.address, weights.bytes.size()).second)
      limit_ += 4 * weights.bytes.size();
  }
  bool is_exceeded() const { return spent_ > limit_; }

 private:
  std::set<std::pair<uint64_t, size_t>> regions_;
  size_t limit_;
  size_t spent_ = 0;
};

}  // namespace npuforge::runtime
