// What the NPU can run. Each limit is one predicate with one sentence, and that sentence is the
// reason that users are given when an operator stays on the CPU. docs/operators.md is made of them.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ir/graph.h"

namespace npuforge::rockchip::compile {

/// The offending value, or nothing if the limit holds.
using Violation = std::optional<std::string>;

template <typename... Args>
Violation unless(bool holds, fmt::format_string<const Args&...> format, const Args&... args) {
  if (holds) return std::nullopt;
  return fmt::format(format, args...);
}

struct Limit {
  /// The operations that it is about, as bits of its table's own choice.
  uint32_t kinds;
  /// It sees only those, and may rely on every limit before it.
  Violation (*violation)(const ir::Node&);
  std::string_view sentence;
  std::string_view way_out;  ///< may be empty
};

/// The limits of the operators of one precision.
struct Limits {
  /// One bit, or 0 for an operation without tasks.
  uint32_t (*kind_of)(const ir::Operation&);
  std::string_view without_tasks;  ///< the sentence for those
  std::span<const Limit> list;     ///< in the order in which they are checked

  /// The first that the operator breaks, and with which value.
  std::optional<std::string> find_broken(const ir::Node& node) const;
};

constexpr int64_t kMostTensorBytes = int64_t{1} << 28;
Violation has_small_tensors(const ir::Node& node);
constexpr std::string_view kSmallTensors =
    "a tensor may take 256 MiB, with the channels of each pixel padded to 16 bytes";

}  // namespace npuforge::rockchip::compile
