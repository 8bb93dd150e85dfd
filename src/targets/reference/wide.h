// Kernels for any type compute in double or in int64_t. Private to this folder.
#pragma once

#include <array>
#include <cmath>

#include "ir/zero_points.h"
#include "numeric/values.h"
#include "targets/reference/sharing.h"

namespace npuforge::reference {

template <typename Wide>
using Chunk = std::array<Wide, kChunk>;

/// A tensor's elements in the order of a walk.
struct Source {
  ElementType type;
  StridedWalk walk;

  /// `range` is at most a chunk.
  template <typename Wide>
  void load(const uint8_t* elements, Range range, Wide* values) const {
    const size_t size = size_of(type);
    if (walk.is_contiguous())
      return numeric::load_values(type, elements + range.begin * size, range.size(), values);
    std::array<uint8_t, sizeof(Chunk<Wide>)> packed;
    walk.gather(elements, size, range, packed.data());
    numeric::load_values(type, packed.data(), range.size(), values);
  }
};

template <typename Wide>
void load(ElementType type, const uint8_t* elements, Range range, Wide* values) {
  numeric::load_values(type, elements + range.begin * size_of(type), range.size(), values);
}

template <typename Wide>
void store(ElementType type, const Wide* values, Range range, uint8_t* elements) {
  numeric::store_values(type, values, range.size(), elements + range.begin * size_of(type));
}

/// Input `index`, which has that type. An illegal one is a fault, and counts as 0.
inline int32_t zero_point_of(const runtime::Operands& operands, size_t index, ElementType type) {
  const std::optional<int32_t> value = ir::load_zero_point(type, operands.inputs[index]);
  if (!value) operands.faults->illegal_operand = "this type cannot have such a zero point";
  return value.value_or(0);
}

/// Whether `next` replaces `best` as the larger, or with `smaller` as the smaller. A NaN replaces
/// every number, or with `ignore_nan` is replaced by every number.
template <typename Wide>
bool replaces(Wide next, Wide best, bool smaller, bool ignore_nan) {
  const bool next_is_nan = next != next;
  const bool best_is_nan = best != best;
  const bool by_nan = ignore_nan ? best_is_nan && !next_is_nan : next_is_nan && !best_is_nan;
  return by_nan | (smaller ? next < best : next > best);
}

}  // namespace npuforge::reference
