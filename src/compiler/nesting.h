// A reshape, or a concatenation of whole blocks, copies nothing if its tensors lie in each other.
#pragma once

#include <vector>

#include "runtime/program.h"

namespace npuforge::compiler {

/// A tensor lies at `offset` in the bytes of `owner`, which is itself for most.
struct Nest {
  ir::TensorId owner;
  uint64_t offset = 0;
};

/// Removes such steps from a Program without jumps, and gives each tensor's Nest. No owner lies in
/// another. The model's inputs and outputs stay apart, since a run may move them to the caller's
/// memory.
std::vector<Nest> nest_tensors(runtime::Program& program);

}  // namespace npuforge::compiler
