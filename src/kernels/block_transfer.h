// Between a dense tensor and a BlockedLayout, with float32 on the dense side becoming float16 in
// the blocks if need be. No alignment is promised.
#pragma once

#include <memory>

#include "kernels/blocked_layout.h"
#include "kernels/instruction_set.h"
#include "kernels/kernel.h"

namespace npuforge::kernels {

struct BlockTransfer {
  BlockedLayout layout;
  DenseOrder order = DenseOrder::kChannelsLast;
  bool to_blocks = true;
  size_t dense_bytes = 1;  ///< of an element
  /// The same, or 2 beside 4 for float16 beside float32. What is too large becomes an infinity.
  size_t blocked_bytes = 1;
  uint8_t padding = 0;  ///< fills every byte of the layout that holds no element

  bool converts() const { return dense_bytes != blocked_bytes; }
};

/// The plain twin.
void transfer_blocks(const BlockTransfer& transfer, const uint8_t* input, uint8_t* output);

/// It may give another NaN than its twin.
std::unique_ptr<Kernel> make_kernel(const BlockTransfer& transfer, Workspace& workspace,
                                    InstructionSet set = default_instruction_set());

}  // namespace npuforge::kernels
