// The order in which a DMA visits the words of a buffer.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace npuforge::xdna {

struct Loop {
  int64_t count = 1;
  int64_t stride = 0;

  bool operator==(const Loop&) const = default;
};

/// Nested loops, the outermost first, that visit `offset` + the sum of index * stride. Without
/// loops it visits one place. The unit is the word unless a caller says otherwise.
struct Walk {
  int64_t offset = 0;
  std::vector<Loop> loops;

  int64_t length() const;
  bool is_contiguous() const;
  /// One pass of the outermost loop.
  Walk pass(int64_t index) const;

  bool operator==(const Walk&) const = default;
};

/// The same visits without loops of one pass, and with loops that continue each other joined.
Walk simplified(const Walk& walk);

/// For a walk over bytes. Nothing if it visits only part of some word.
std::optional<Walk> in_words(const Walk& bytes);

/// The visits of `pieces`, one after another, with regular runs of them rolled into loops.
std::vector<Walk> rolled(std::span<const Walk> pieces);

/// Places that are visited one after another.
struct Run {
  int64_t begin;
  int64_t end;
};

/// Appends the runs of `walk`, in its order.
void append_runs(const Walk& walk, std::vector<Run>& runs);

/// Whether some place is visited both by one of `first` and by one of `second`.
bool overlap(std::span<const Walk> first, std::span<const Walk> second);

}  // namespace npuforge::xdna
