#include "targets/reference/strided_walk.h"

#include <algorithm>

namespace npuforge::reference {
namespace {

template <typename T>
void copy_line(const uint8_t* first, ptrdiff_t stride, size_t count, uint8_t* packed) {
  for (size_t i = 0; i < count; ++i) {
    base::store(packed + i * sizeof(T),
                base::load<T>(first + static_cast<ptrdiff_t>(i * stride * sizeof(T))));
  }
}

}  // namespace

std::vector<size_t> row_major_strides(const ir::Shape& shape) {
  std::vector<size_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

StridedWalk StridedWalk::broadcast(const ir::Shape& operand, const ir::Shape& result) {
  ir::Shape aligned = operand;
  aligned.insert(aligned.begin(), result.size() - operand.size(), 1);
  const std::vector<size_t> strides = row_major_strides(aligned);
  StridedWalk walk;
  for (size_t axis = 0; axis < result.size(); ++axis) {
    walk.append(result[axis], aligned[axis] == 1 ? 0 : strides[axis]);
  }
  return walk;
}

void StridedWalk::append(size_t count, size_t stride) {
  if (count == 1) return;
  count_ *= count;
  // Loops that continue one another merge, which saves `offset` a division.
  if (!loops_.empty() && loops_.back().stride == count * stride) {
    loops_.back() = {loops_.back().count * count, stride};
  } else {
    loops_.push_back({count, stride});
  }
}

size_t StridedWalk::offset(size_t iteration) const {
  if (loops_.empty()) return 0;
  size_t offset = 0;
  for (size_t i = loops_.size() - 1; i > 0; --i) {
    offset += iteration % loops_[i].count * loops_[i].stride;
    iteration /= loops_[i].count;
  }
  return offset + iteration * loops_[0].stride;
}

void StridedWalk::gather(const uint8_t* elements, size_t size, Range range, uint8_t* packed) const {
  const Loop line = loops_.empty() ? Loop{1, 1} : loops_.back();
  const auto copy = size == 1   ? copy_line<uint8_t>
                    : size == 2 ? copy_line<uint16_t>
                    : size == 4 ? copy_line<uint32_t>
                                : copy_line<uint64_t>;
  // Whole lines follow one another in the next loop out, which saves finding each by division.
  const Loop outer = loops_.size() < 2 ? Loop{1, 0} : loops_[loops_.size() - 2];
  size_t skipped = range.begin % line.count;
  size_t lines_left = 0;
  size_t line_start = 0;
  for (size_t next = range.begin; next < range.end; skipped = 0, --lines_left) {
    line_start += outer.stride;
    if (lines_left == 0) {
      line_start = offset(next - skipped);
      lines_left = outer.count - next / line.count % outer.count;
    }
    const size_t count = std::min(line.count - skipped, range.end - next);
    const uint8_t* first =
        elements + static_cast<ptrdiff_t>((line_start + skipped * line.stride) * size);
    if (line.stride == 1) {
      std::memcpy(packed, first, count * size);
    } else {
      copy(first, static_cast<ptrdiff_t>(line.stride), count, packed);
    }
    packed += count * size;
    next += count;
  }
}

Reduction::Reduction(const ir::Shape& shape, const std::vector<int32_t>& axes) {
  const std::vector<size_t> strides = row_major_strides(shape);
  for (int32_t axis = 0; axis < std::ssize(shape); ++axis) {
    (std::ranges::binary_search(axes, axis) ? reduced : kept).append(shape[axis], strides[axis]);
  }
}

}  // namespace npuforge::reference
