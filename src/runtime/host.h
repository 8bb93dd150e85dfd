// What a Session needs of the processor.
#pragma once

#include <functional>
#include <span>

#include "ir/graph.h"
#include "runtime/faults.h"

namespace npuforge::runtime {

/// The bytes of an operator's tensors, in its order. No alignment is promised.
struct Operands {
  std::span<const uint8_t* const> inputs;
  std::span<uint8_t* const> outputs;
  Faults* faults = nullptr;
};

/// Runs one operator, without allocating. Only a custom operator may throw.
using HostKernel = std::function<void(const Operands&)>;

class Host {
 public:
  virtual ~Host() = default;

  /// `node` is verified and no Label or Jump, and its tensors and operator outlive the kernel.
  virtual HostKernel prepare(const ir::Node& node) = 0;
};

}  // namespace npuforge::runtime
