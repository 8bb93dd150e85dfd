#pragma once

#include <memory>

#include "kernels/kernel.h"
#include "runtime/simulated_memory.h"

namespace npuforge::vivante {

/// Where a descriptor says that an operand lies.
struct Placement {
  uint64_t address = 0;
  uint64_t bytes = 0;  ///< from its first byte to its last, gaps included
  /// As in the descriptor's fields.
  int64_t ring_size = 0;
  int64_t ring_end = 0;

  /// The address of its first byte, which may lie past the ring's end already.
  uint64_t start() const;
};

/// A job whose every access has been checked against the memory that it will run in.
class DecodedJob {
 public:
  std::unique_ptr<kernels::Kernel> kernel;
  /// Holds the coefficients or the table that the kernel was made from, if any.
  const runtime::Region* constant_region = nullptr;
  size_t kernel_bytes = 0;  ///< about what the kernel keeps

  /// Points the job at its operands; an Error if they are out of bounds or overlap. What the chip
  /// does with a job that overwrites its own input depends on its tiling, which is not modelled.
  void bind(const runtime::SimulatedMemory& memory, const Placement& input,
            const Placement& output);

  /// Kernels know no rings, so an operand that wraps is put together in so much memory.
  size_t staging_bytes() const { return input_.staged_bytes() + output_.staged_bytes(); }

  void run(uint8_t* staging) const;

 private:
  struct Operand {
    base::ByteSpan head;
    base::ByteSpan tail;  ///< what has wrapped to the start of its ring

    size_t staged_bytes() const { return tail.empty() ? 0 : head.size() + tail.size(); }
    /// In one piece: where it is, or copied to `staging`.
    uint8_t* join(uint8_t* staging) const;
  };

  static Operand locate(const runtime::Region& region, const Placement& place,
                        std::string_view what);

  Operand input_;
  Operand output_;
  const runtime::Region* output_region_ = nullptr;
};

}  // namespace npuforge::vivante
