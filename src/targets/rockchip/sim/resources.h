// What the decoded tasks of one device share.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "kernels/instruction_set.h"
#include "targets/rockchip/sim/convolution.h"

namespace npuforge::rockchip {

class PackedWeights;
class ByteTable;

/// Choices that change the speed and, but for the order of float sums, no result.
struct Tuning {
  kernels::InstructionSet instruction_set = kernels::default_instruction_set();
  bool fuse_stages = true;
};

/// Counts the memory that decoded tasks keep. Tasks are untrusted, and many small ones could each
/// ask for their own packing of the same large weights.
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

  /// Packing doubles the size of weights, and padding adds to that.
  void allow_for(const runtime::Region& weights) {
    if (regions_.emplace(weights.address, weights.bytes.size()).second)
      limit_ += 4 * weights.bytes.size();
  }
  bool is_exceeded() const { return spent_ > limit_; }

 private:
  std::set<std::pair<uint64_t, size_t>> regions_;
  size_t limit_ = size_t{64} << 20;
  size_t spent_ = 0;
};

/// Must outlive the tasks that were decoded with it.
struct Resources {
  kernels::Workspace& workspace;
  Tuning tuning;
  Budget budget;
  /// The tiles of one layer share their weights and their table, in whichever jobs they are.
  std::map<StoredWeights, std::weak_ptr<PackedWeights>> weights;
  std::weak_ptr<const ByteTable> latest_table;
  /// For copies of a task's main input and of its operand, and for a spread input.
  std::array<std::vector<uint8_t>, 3> staging;
};

/// An input of a task. The chip fetches ahead of its writer, and the vendor's programs count on it,
/// so an input that the task may overwrite is copied first.
class Input {
 public:
  Input(const Placement& placement, bool copied, std::vector<uint8_t>& staging)
      : placement_(placement), staging_(copied ? &staging : nullptr) {
    if (copied && staging.size() < placement.bytes.size()) staging.resize(placement.bytes.size());
  }

  /// The DMA's base address, in memory or in the copy.
  uint8_t* fetch() const {
    if (!staging_) return placement_.base();
    std::ranges::copy(placement_.bytes, staging_->begin());
    return staging_->data() + placement_.origin;
  }

 private:
  Placement placement_;
  std::vector<uint8_t>* staging_;
};

}  // namespace npuforge::rockchip
