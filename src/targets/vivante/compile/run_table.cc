#include "targets/vivante/compile/run_table.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace npuforge::vivante {
namespace {

/// The fewest entries that make up each length.
using Pieces = std::array<int, kLongestRun + 1>;

/// With a table of nothing but the run of 1.
Pieces single_zeros() {
  Pieces pieces;
  std::iota(pieces.begin(), pieces.end(), 0);
  return pieces;
}

Pieces with_entry(Pieces pieces, int entry) {
  for (int length = entry; length <= kLongestRun; ++length)
    pieces[length] = std::min(pieces[length], pieces[length - entry] + 1);
  return pieces;
}

/// Of the lengths that occur, the one that saves the most items; any new one if none does.
int best_new_entry(const std::vector<int>& table, const Pieces& pieces, const RunCounts& runs) {
  int best = 1;
  while (std::ranges::count(table, best) != 0) ++best;
  int64_t most_saved = 0;
  for (int entry = 2; entry <= kLongestRun; ++entry) {
    if (runs[entry] == 0 || pieces[entry] == 1) continue;
    const Pieces fewer = with_entry(pieces, entry);
    int64_t saved = 0;
    for (int length = entry; length <= kLongestRun; ++length)
      saved += runs[length] * (pieces[length] - fewer[length]);
    if (saved > most_saved) best = entry;
    most_saved = std::max(most_saved, saved);
  }
  return best;
}

std::vector<int> most_used_first(const std::vector<int>& table, const RunCounts& runs) {
  const std::vector<int64_t> uses = RunSplitter(table).uses(runs);
  std::vector<int> sorted = table;
  std::ranges::stable_sort(sorted, std::greater(), [&](int entry) {
    return uses[std::ranges::find(table, entry) - table.begin()];
  });
  return sorted;
}

}  // namespace

void RunCounts::add(int64_t length) {
  counts_[kLongestRun] += length / kLongestRun;
  ++counts_[length % kLongestRun];
}

RunSplitter::RunSplitter(const std::vector<int>& table) : table_(table) {
  Pieces pieces = single_zeros();
  for (const int entry : table) pieces = with_entry(pieces, entry);
  for (int length = 1; length <= kLongestRun; ++length) {
    const auto first = std::ranges::find_if(table, [&](int entry) {
      return entry <= length && pieces[length - entry] < pieces[length];
    });
    first_entries_[length] = first - table.begin();
  }
}

size_t RunSplitter::first_entry(int64_t length) const {
  return first_entries_[std::min<int64_t>(length, kLongestRun)];
}

std::vector<int64_t> RunSplitter::uses(const RunCounts& runs) const {
  std::vector<int64_t> uses(table_.size());
  for (int length = 1; length <= kLongestRun; ++length) {
    if (runs[length] == 0) continue;
    for (int left = length; left > 0; left -= table_[first_entry(left)])
      uses[first_entry(left)] += runs[length];
  }
  return uses;
}

std::vector<std::vector<int>> choose_run_tables(const RunCounts& runs) {
  std::vector<std::vector<int>> tables;
  std::vector<int> table{1};
  Pieces pieces = single_zeros();
  for (const size_t size : kRunTableSizes) {
    while (table.size() < size) {
      table.push_back(best_new_entry(table, pieces, runs));
      pieces = with_entry(pieces, table.back());
    }
    tables.push_back(most_used_first(table, runs));
  }
  return tables;
}

}  // namespace npuforge::vivante
