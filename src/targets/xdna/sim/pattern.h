// The order in which a descriptor visits memory. Everything here counts words.
#pragma once

#include <array>
#include <cstdint>

#include "targets/xdna/hw/descriptor.h"

namespace npuforge::xdna {

/// A descriptor's dimensions, with those that continue one another joined, so that runs are long.
struct Pattern {
  /// Positions from `first` up to `end` lie in memory. The others, up to `count`, are padding.
  struct Dimension {
    int64_t step = 1;
    int64_t first = 0;
    int64_t end = INT64_MAX;
    int64_t count = INT64_MAX;
  };

  Pattern() = default;
  explicit Pattern(const Descriptor& descriptor);

  std::array<Dimension, 4> dimensions;  ///< innermost first; the last in use never wraps
  int rank = 1;
  int64_t length = 0;  ///< padding included
  int64_t extent = 0;  ///< one more than the highest offset that it visits
  bool is_padded = false;
};

/// A place in a Pattern.
class Cursor {
 public:
  /// Words at equal distances, or zeros that come from no memory.
  struct Run {
    int64_t offset;
    int64_t step;
    int64_t words;
    bool is_padding;
  };

  Cursor() = default;
  explicit Cursor(const Pattern& pattern) : pattern_(pattern), remaining_(pattern.length) {}

  int64_t remaining() const { return remaining_; }
  /// The longest that starts here. Some words must remain.
  Run run() const;
  /// By at most the words of `run`.
  void advance(int64_t words);

 private:
  Pattern pattern_;
  std::array<int64_t, 4> position_{};
  int64_t remaining_ = 0;
};

}  // namespace npuforge::xdna
