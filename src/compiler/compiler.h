#pragma once

#include <string>

#include "compiler/backend.h"
#include "ir/evaluator.h"

namespace npuforge::compiler {

struct Options {
  /// Gives every source tensor a place of its own in host memory and every operator steps of its
  /// own, so that layers can be read, overwritten and run one by one. The arithmetic is the same.
  bool keep_tensors = false;
  /// Of all loops of one run together, so that an endless one stops.
  int32_t max_loop_iterations = 1'000'000;
  /// With one, and without `keep_tensors`, the host's steps are joined where that changes no
  /// result, and tensors are laid over each other where that saves a copy.
  ir::Evaluator evaluator;
};

/// Turns a verified Graph into a verified Program. `backend` is null for a target without an NPU.
runtime::Program compile(const ir::Graph& graph, std::string target, Backend* backend,
                         const Options& options = {});

}  // namespace npuforge::compiler
