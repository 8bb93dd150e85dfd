// How an NPU family says what it can run. Each limit is one predicate with one sentence. That
// sentence is the reason that users are given when an operator stays on the CPU, and a row of
// docs/operators.md.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/backend.h"

namespace npuforge::compiler {

/// The offending value, or nothing if the limit holds.
using Violation = std::optional<std::string>;

template <typename... Args>
Violation unless(bool holds, fmt::format_string<const Args&...> format, const Args&... args) {
  if (holds) return std::nullopt;
  return fmt::format(format, args...);
}

/// `Subject` is an ir::Node, or a family's own type that also knows the chip.
template <typename Subject>
struct Limit {
  /// The operations that it is about, as bits of its table's own choice.
  uint32_t kinds;
  /// It sees only those, and may rely on every limit before it.
  Violation (*violation)(const Subject&);
  std::string_view sentence;
  std::string_view way_out;  ///< may be empty
};

template <typename Subject>
struct Limits {
  /// One bit, or 0 for an operation without jobs.
  uint32_t (*kind_of)(const ir::Operation&);
  std::string_view without_jobs;         ///< the sentence for those
  std::span<const Limit<Subject>> list;  ///< in the order in which they are checked

  std::optional<Refusal> find_broken(const ir::Operation& operation, const Subject& subject) const {
    const uint32_t kind = kind_of(operation);
    if (kind == 0) return Refusal{without_jobs};
    for (const Limit<Subject>& limit : list) {
      if ((limit.kinds & kind) == 0) continue;
      if (Violation value = limit.violation(subject))
        return Refusal{limit.sentence, std::move(value)};
    }
    return std::nullopt;
  }

  /// The places in `list` of the limits that are about any of `kinds`.
  std::vector<size_t> about(uint32_t kinds) const {
    std::vector<size_t> places;
    for (size_t place = 0; place < list.size(); ++place) {
      if ((list[place].kinds & kinds) != 0) places.push_back(place);
    }
    return places;
  }
};

template <typename... Operations>
bool is_one_of(const ir::Operation& operation) {
  return (std::holds_alternative<Operations>(operation) || ...);
}

/// "int8 to int32", as an offending value.
inline std::string types_of(const ir::Node& node) {
  return fmt::format("{} to {}", name_of(node.input().type), name_of(node.output().type));
}

/// "[1,4,4,8] to [1,6,6,8]"
inline std::string shapes_of(const ir::Node& node) {
  return fmt::format("{} to {}", ir::to_string(node.input().shape),
                     ir::to_string(node.output().shape));
}

/// "axes [1] of [1,4,4,3]", for a Mean.
inline std::string axes_of(const ir::Node& node) {
  return fmt::format("axes {} of {}", ir::to_string(node.as<ir::Mean>()->axes),
                     ir::to_string(node.input().shape));
}

/// Whether every input but the first is a constant.
inline Violation has_fixed_parameters(const ir::Node& node) {
  for (size_t i = 1; i < node.op().inputs.size(); ++i) {
    if (!node.input(i).is_constant()) return fmt::format("'{}'", node.input(i).name);
  }
  return std::nullopt;
}
constexpr std::string_view kFixedParameters = "tables, bounds and zero points must be constants";

/// Whether an operator that has an Epilogue has a single Rescale in it.
inline Violation has_one_factor(const ir::Node& node) {
  const ir::Epilogue* epilogue = ir::epilogue_of(node.op().operation);
  const size_t count = epilogue ? epilogue->rescales.size() : 1;
  return unless(count == 1, "{}", count);
}
constexpr std::string_view kOneFactor =
    "a requantisation by itself must have one factor for all channels";

}  // namespace npuforge::compiler
