// What the NPU can run. Each limit is one predicate with one sentence, and that sentence is the
// reason that users are given when an operator stays on the CPU. docs/operators.md is made of them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.h"
#include "targets/vivante/hw/chip.h"

namespace npuforge::vivante {

struct Limit {
  std::string_view sentence;
  std::string_view way_out;  ///< may be empty
};

/// In the order in which they are checked.
std::vector<Limit> limits();

/// Which of those an operation must keep to; nothing if the NPU has no job for it.
std::optional<std::vector<size_t>> limits_of(const ir::Operation& operation);

/// The first limit that the operator breaks, and with which value.
std::optional<std::string> find_broken_limit(const ir::Node& node, const Chip& chip);

}  // namespace npuforge::vivante
