#include "targets/xdna/sim/pattern.h"

#include <algorithm>

namespace npuforge::xdna {
namespace {

using Dimension = Pattern::Dimension;

bool has_padding(const Dimension& dimension) {
  return dimension.first != 0 || dimension.end != dimension.count;
}

/// The highest offset among the first `words` positions of the `rank` innermost dimensions; -1 if
/// all are padding. It lies in the last whole slice of the outermost one, or in the part after
/// that.
int64_t highest_offset(const Pattern& pattern, int rank, int64_t words) {
  if (words == 0) return -1;
  if (rank == 0) return 0;
  int64_t slice_words = 1;
  for (int inner = 0; inner < rank - 1; ++inner) slice_words *= pattern.dimensions[inner].count;
  const Dimension& outer = pattern.dimensions[rank - 1];
  const auto in_slice = [&](int64_t slice, int64_t count) -> int64_t {
    if (slice < outer.first || slice >= outer.end) return -1;
    const int64_t offset = highest_offset(pattern, rank - 1, count);
    return offset < 0 ? -1 : offset + (slice - outer.first) * outer.step;
  };
  const int64_t whole = words / slice_words;
  return std::max(in_slice(std::min(whole, outer.end) - 1, slice_words),
                  in_slice(whole, words % slice_words));
}

}  // namespace

Pattern::Pattern(const Descriptor& descriptor) : rank(0), length(descriptor.length) {
  for (size_t index = 0; index < dimensions.size(); ++index) {
    const bool is_last = index + 1 == dimensions.size() || descriptor.wrap[index] == 0;
    Dimension next{descriptor.step[index]};
    if (index < descriptor.pad_before.size()) next.first = descriptor.pad_before[index];
    if (!is_last) {
      next.end = next.first + descriptor.wrap[index];
      next.count = next.end + descriptor.pad_after[index];
    }
    is_padded |= has_padding(next);
    if (next.count == 1) continue;

    Dimension* inner = rank > 0 ? &dimensions[rank - 1] : nullptr;
    if (inner && !has_padding(*inner) && !has_padding(next) &&
        next.step == inner->step * inner->count) {
      inner->end = inner->count = is_last ? INT64_MAX : inner->count * next.count;
    } else {
      dimensions[rank++] = next;
    }
    if (is_last) break;
  }
  extent = highest_offset(*this, rank, length) + 1;
}

Cursor::Run Cursor::run() const {
  Run run{0, pattern_.dimensions[0].step, remaining_, false};
  for (int index = 0; index < pattern_.rank; ++index) {
    const Dimension& dimension = pattern_.dimensions[index];
    run.offset += (position_[index] - dimension.first) * dimension.step;
    run.is_padding |= position_[index] < dimension.first || position_[index] >= dimension.end;
  }
  const Dimension& inner = pattern_.dimensions[0];
  const int64_t here = position_[0];
  const int64_t edge = here < inner.first ? inner.first
                       : here < inner.end ? inner.end
                                          : inner.count;
  run.words = std::min(run.words, edge - here);
  return run;
}

void Cursor::advance(int64_t words) {
  remaining_ -= words;
  position_[0] += words;
  for (int index = 0; position_[index] == pattern_.dimensions[index].count; ++index) {
    position_[index] = 0;
    ++position_[index + 1];
  }
}

}  // namespace npuforge::xdna
