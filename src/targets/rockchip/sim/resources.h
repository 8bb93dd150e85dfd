// What the decoded tasks of one device share.
#pragma once

#include <map>
#include <memory>

#include "kernels/instruction_set.h"
#include "runtime/budget.h"
#include "targets/rockchip/sim/convolution.h"

namespace npuforge::rockchip {

class PackedWeights;
class ByteTable;

/// Choices that change the speed and, but for the order of float sums, no result.
struct Tuning {
  kernels::InstructionSet instruction_set = kernels::default_instruction_set();
  bool fuse_stages = true;
};

using runtime::Budget;

/// Must outlive the tasks that were decoded with it.
struct Resources {
  kernels::Workspace& workspace;
  Tuning tuning;
  Budget budget{size_t{64} << 20};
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
