// What importers share.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "ir/graph.h"

namespace npuforge::ir {

/// A dimension, position or amount, kept far enough from the ends of int32 to be added to another.
/// What is clamped is still past every limit.
int32_t bounded(int64_t value);

/// `index` counts from the end if it is negative. An Error if there is no such axis.
int32_t axis_of(const Shape& shape, int64_t index);

/// For both ends together, so that windows of `span` give `input` / `stride` results, rounded up.
int32_t same_padding(int64_t input, int64_t span, int32_t stride);

/// The bytes of a constant. Values round to nearest, and integers saturate.
base::SharedBytes stored_as(ElementType type, std::span<const double> values);

/// One Error for all of a model's unsupported operators, by type, if it has any. `page` lists the
/// supported ones.
void reject_unsupported(const std::map<std::string, int>& counts, std::string_view page);

/// What an operator on constants may cost if it is to be computed before the run.
struct FoldingLimits {
  /// Its result may be this much larger than its operands, as when bytes become floats...
  size_t growth = 4;
  size_t more_bytes = 1 << 16;  ///< ...and this much more
  uint64_t multiply_adds = 0;
};

/// The bytes that computing it reads or writes. Empty if it is past the limits.
std::optional<size_t> folding_cost(const Node& node, const FoldingLimits& limits = {});

}  // namespace npuforge::ir
