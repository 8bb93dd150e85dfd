// Attention of float32 values. No alignment is promised.
//
// The plain twin computes in float64. The tuned kernel computes in float32, and agrees with it to
// the rounding of its sums. The count of threads never changes a result.
#pragma once

#include <array>
#include <memory>

#include "kernels/instruction_set.h"
#include "kernels/kernel.h"

namespace npuforge::kernels {

/// As ir::Attention defines it.
struct Attention {
  size_t batches = 1;
  size_t heads = 1;
  size_t rows = 1;    ///< of the queries and of the output
  size_t tokens = 1;  ///< rows of the keys and of the values
  size_t depth = 1;
  size_t value_depth = 1;
  float scale = 1;
  bool ignore_nan = false;
  /// In elements, along batch, head, row and token. Zero where the mask repeats.
  std::array<size_t, 4> mask_strides{};
};

struct AttentionOperands {
  const uint8_t* queries;
  const uint8_t* keys;
  const uint8_t* values;
  const uint8_t* mask;  ///< or null
  uint8_t* output;
};

/// The plain twin. `scores` has room for one row of them.
void attend(const Attention& attention, const AttentionOperands& operands, double* scores);

class AttentionKernel {
 public:
  virtual ~AttentionKernel() = default;
  virtual void run(const AttentionOperands& operands) const = 0;
};

/// Null for an instruction set without vectors, and for rows of absurd length.
std::unique_ptr<AttentionKernel> make_kernel(const Attention& attention, Workspace& workspace,
                                             InstructionSet set = default_instruction_set());

}  // namespace npuforge::kernels
