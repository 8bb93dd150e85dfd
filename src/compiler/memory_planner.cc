#include "compiler/memory_planner.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include "base/arithmetic.h"

namespace npuforge::compiler {
namespace {

/// For each block, those that are alive at some moment with it.
using Conflicts = std::vector<std::vector<size_t>>;

std::vector<size_t> used_blocks_by(std::span<const Lifetime> lifetimes, size_t Lifetime::*moment) {
  std::vector<size_t> blocks(lifetimes.size());
  std::iota(blocks.begin(), blocks.end(), 0);
  std::erase_if(blocks, [&](size_t block) { return !lifetimes[block].is_used(); });
  std::ranges::stable_sort(blocks, {}, [&](size_t block) { return lifetimes[block].*moment; });
  return blocks;
}

/// Empty if they are too many, since they grow with the square of the blocks that live at once.
std::optional<Conflicts> find_conflicts(std::span<const Lifetime> lifetimes,
                                        std::span<const size_t> by_first) {
  constexpr size_t kFreePairs = 1 << 14;
  constexpr size_t kPairsPerBlock = 32;
  size_t pairs_left = kFreePairs + kPairsPerBlock * by_first.size();
  Conflicts conflicts(lifetimes.size());
  std::vector<size_t> alive;
  for (const size_t block : by_first) {
    std::erase_if(alive,
                  [&](size_t other) { return lifetimes[other].last < lifetimes[block].first; });
    if (alive.size() > pairs_left) return std::nullopt;
    pairs_left -= alive.size();
    conflicts[block] = alive;
    for (const size_t other : alive) conflicts[other].push_back(block);
    alive.push_back(block);
  }
  return conflicts;
}

/// Each at the lowest offset that is free.
std::vector<uint64_t> place_largest_first(std::span<const Lifetime> lifetimes,
                                          std::vector<size_t> blocks, Conflicts conflicts) {
  std::ranges::stable_sort(blocks, std::greater(),
                           [&](size_t block) { return lifetimes[block].size; });
  std::vector<uint64_t> offsets(lifetimes.size());
  std::vector<bool> placed(lifetimes.size());
  for (const size_t block : blocks) {
    std::vector<size_t>& neighbours = conflicts[block];
    std::erase_if(neighbours, [&](size_t other) { return !placed[other]; });
    std::ranges::sort(neighbours, {}, [&](size_t other) { return offsets[other]; });
    uint64_t offset = 0;
    for (const size_t other : neighbours) {
      if (offset + lifetimes[block].size <= offsets[other]) break;
      offset = std::max(offset,
                        base::round_up(offsets[other] + lifetimes[other].size, kTensorAlignment));
    }
    offsets[block] = offset;
    placed[block] = true;
  }
  return offsets;
}

/// The free ranges of an arena without end.
class Gaps {
 public:
  Gaps() { add(0, UINT64_MAX); }

  /// From the smallest that has room.
  uint64_t take(uint64_t size) {
    const uint64_t start = by_size_.lower_bound({size, 0})->second;
    const uint64_t end = remove(start);
    if (start + size < end) add(start + size, end);
    return start;
  }

  void give_back(uint64_t start, uint64_t size) {
    const uint64_t end = ends_.contains(start + size) ? remove(start + size) : start + size;
    if (const auto next = ends_.upper_bound(start);
        next != ends_.begin() && std::prev(next)->second == start) {
      start = std::prev(next)->first;
      remove(start);
    }
    add(start, end);
  }

 private:
  void add(uint64_t start, uint64_t end) {
    ends_.emplace(start, end);
    by_size_.emplace(end - start, start);
  }

  /// Returns its end.
  uint64_t remove(uint64_t start) {
    const uint64_t end = ends_.extract(start).mapped();
    by_size_.erase({end - start, start});
    return end;
  }

  std::map<uint64_t, uint64_t> ends_;                ///< by start
  std::set<std::pair<uint64_t, uint64_t>> by_size_;  ///< with their starts
};

/// As an allocator would while the program runs.
std::vector<uint64_t> place_in_time(std::span<const Lifetime> lifetimes,
                                    std::span<const size_t> by_first) {
  const auto room_of = [&](size_t block) {
    return base::round_up(std::max<uint64_t>(lifetimes[block].size, 1), kTensorAlignment);
  };
  const std::vector<size_t> by_last = used_blocks_by(lifetimes, &Lifetime::last);
  std::vector<uint64_t> offsets(lifetimes.size());
  Gaps gaps;
  auto dying = by_last.begin();
  for (const size_t block : by_first) {
    for (; lifetimes[*dying].last < lifetimes[block].first; ++dying)
      gaps.give_back(offsets[*dying], room_of(*dying));
    offsets[block] = gaps.take(room_of(block));
  }
  return offsets;
}

}  // namespace

Nesting::Nesting(size_t blocks) {
  nests_.reserve(blocks);
  for (size_t block = 0; block < blocks; ++block) nests_.push_back({block});
}

Nesting::Nest Nesting::outermost(size_t block) {
  Nest nest{block};
  // Each on the way moves out by one owner, which halves the way for the next search.
  while (nests_[nest.owner].owner != nest.owner) {
    Nest& inner = nests_[nest.owner];
    inner = {nests_[inner.owner].owner, inner.offset + nests_[inner.owner].offset};
    nest = {inner.owner, nest.offset + inner.offset};
  }
  return nest;
}

MemoryPlan plan_memory(std::vector<Lifetime> lifetimes, Nesting nesting) {
  for (size_t block = 0; block < lifetimes.size(); ++block) {
    const auto [owner, offset] = nesting.outermost(block);
    if (owner == block || !lifetimes[block].is_used()) continue;
    const Lifetime inner = std::exchange(lifetimes[block], {});
    lifetimes[owner].size = std::max(lifetimes[owner].size, offset + inner.size);
    lifetimes[owner].use_at(inner.first);
    lifetimes[owner].use_at(inner.last);
  }

  const std::vector<size_t> blocks = used_blocks_by(lifetimes, &Lifetime::first);
  std::optional<Conflicts> conflicts = find_conflicts(lifetimes, blocks);
  MemoryPlan plan{conflicts ? place_largest_first(lifetimes, blocks, *std::move(conflicts))
                            : place_in_time(lifetimes, blocks)};
  for (const size_t block : blocks)
    plan.size = std::max(plan.size, plan.offsets[block] + lifetimes[block].size);
  for (size_t block = 0; block < lifetimes.size(); ++block) {
    const auto [owner, offset] = nesting.outermost(block);
    plan.offsets[block] = plan.offsets[owner] + offset;
  }
  return plan;
}

}  // namespace npuforge::compiler
