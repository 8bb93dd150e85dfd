#pragma once

#include <cstddef>
#include <vector>

#include "ir/tensor.h"

namespace npuforge::reference {

/// In elements, for each dimension.
std::vector<size_t> row_major_strides(const ir::Shape& shape);

/// Iterations from `begin` up to, but without, `end`.
struct Range {
  size_t begin;
  size_t end;

  size_t size() const { return end - begin; }
};

/// Nested loops over a tensor, as a map from the iteration's number to an element's offset.
class StridedWalk {
 public:
  /// Walks through `result` and gives the offsets in an `operand` that is broadcast to it.
  static StridedWalk broadcast(const ir::Shape& operand, const ir::Shape& result);

  /// Adds a new innermost loop. A stride may be the two's complement of a step back.
  void append(size_t count, size_t stride);

  size_t count() const { return count_; }
  size_t offset(size_t iteration) const;
  /// Each iteration's offset is its number.
  bool is_contiguous() const {
    return loops_.empty() || (loops_.size() == 1 && loops_[0].stride == 1);
  }

  /// Copies the elements that `range` visits, of `size` bytes each, to `packed`.
  void gather(const uint8_t* elements, size_t size, Range range, uint8_t* packed) const;

 private:
  struct Loop {
    size_t count;
    size_t stride;
  };
  std::vector<Loop> loops_;
  size_t count_ = 1;
};

/// The walks of a reduction: through its results, and through the values of one result.
struct Reduction {
  /// `axes` ascend.
  Reduction(const ir::Shape& shape, const std::vector<int32_t>& axes);

  StridedWalk kept;
  StridedWalk reduced;
};

}  // namespace npuforge::reference
