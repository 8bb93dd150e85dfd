// The run table of a Huffman header: the lengths that runs of zeros are put together from.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "targets/vivante/hw/huffman_format.h"

namespace npuforge::vivante {

/// How many runs there are of each length. A longer run counts as kLongestRun as often as that
/// fits, and then as what is left.
class RunCounts {
 public:
  void add(int64_t length);
  int64_t operator[](int length) const { return counts_[length]; }

 private:
  std::array<int64_t, kLongestRun + 1> counts_{};
};

/// Puts each length together from as few of a table's entries as possible.
class RunSplitter {
 public:
  /// `table` must hold a 1.
  explicit RunSplitter(const std::vector<int>& table);

  /// The index of the entry that a run of this length starts with.
  size_t first_entry(int64_t length) const;

  /// How often each entry is used for these runs.
  std::vector<int64_t> uses(const RunCounts& runs) const;

 private:
  std::vector<int> table_;
  std::array<uint8_t, kLongestRun + 1> first_entries_{};
};

/// A table of each of kRunTableSizes, with its most used entries first.
std::vector<std::vector<int>> choose_run_tables(const RunCounts& runs);

}  // namespace npuforge::vivante
