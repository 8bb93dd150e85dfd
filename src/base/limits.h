// The limits on a model's extent that hold for every format. docs/limits.md lists them with those
// of single formats.
#pragma once

#include <cstddef>
#include <string_view>

#include "base/error.h"

namespace npuforge::base {

/// That a file lists.
constexpr size_t kMaxOperators = 250'000;
/// Of an imported model. One operator of a file may unfold into thousands, each with a result.
constexpr size_t kMaxTensors = 500'000;
/// Of the inputs, or of the outputs, of a model or an operator.
constexpr size_t kMaxPorts = 16'384;
/// Of each list of a compiled program: its tensors, buffers, steps and operators.
constexpr size_t kMaxProgramEntries = 1'000'000;
/// Of a compiled program. Each has buffers of its own, whose pages must fit an NPU's addresses.
constexpr size_t kMaxJobs = 65'536;

/// Call it before making room for `count` of `what`, such as "operators".
inline void expect_at_most(size_t count, size_t limit, std::string_view what) {
  if (count > limit) reject("it has more than the limit of {} {}", limit, what);
}

inline void expect_few_entries(size_t tensors, size_t buffers, size_t steps, size_t operators) {
  expect_at_most(tensors, kMaxProgramEntries, "tensors");
  expect_at_most(buffers, kMaxProgramEntries, "buffers");
  expect_at_most(steps, kMaxProgramEntries, "steps");
  expect_at_most(operators, kMaxProgramEntries, "operators");
}

inline void expect_few_ports(size_t inputs, size_t outputs) {
  expect_at_most(inputs > outputs ? inputs : outputs, kMaxPorts, "inputs or outputs");
}

}  // namespace npuforge::base
