#include "targets/xdna/compile/walk.h"

#include <algorithm>

#include "targets/xdna/hw/array.h"

namespace npuforge::xdna {
namespace {

std::vector<Walk> roll_one_level(std::span<const Walk> walks) {
  std::vector<Walk> result;
  for (size_t first = 0, end = 0; first < walks.size(); first = end) {
    const int64_t stride =
        first + 1 < walks.size() ? walks[first + 1].offset - walks[first].offset : 0;
    end = first + 1;
    while (end < walks.size() && walks[end].loops == walks[first].loops &&
           walks[end].offset - walks[end - 1].offset == stride) {
      ++end;
    }
    Walk run = walks[first];
    run.loops.insert(run.loops.begin(), {static_cast<int64_t>(end - first), stride});
    result.push_back(simplified(run));
  }
  return result;
}

std::vector<Run> sorted_runs(std::span<const Walk> walks) {
  std::vector<Run> runs;
  for (const Walk& walk : walks) append_runs(walk, runs);
  std::ranges::sort(runs, {}, &Run::begin);
  return runs;
}

}  // namespace

int64_t Walk::length() const {
  int64_t product = 1;
  for (const Loop& loop : loops) product *= loop.count;
  return product;
}

bool Walk::is_contiguous() const {
  return loops.empty() || (loops.size() == 1 && loops[0].stride == 1);
}

Walk Walk::pass(int64_t index) const {
  return {offset + index * loops.front().stride, {loops.begin() + 1, loops.end()}};
}

Walk simplified(const Walk& walk) {
  Walk result{.offset = walk.offset};
  for (const Loop& loop : walk.loops) {
    if (loop.count == 1) continue;
    if (!result.loops.empty() && result.loops.back().stride == loop.count * loop.stride) {
      result.loops.back() = {result.loops.back().count * loop.count, loop.stride};
    } else {
      result.loops.push_back(loop);
    }
  }
  return result;
}

std::optional<Walk> in_words(const Walk& bytes) {
  Walk walk = simplified(bytes);
  if (walk.loops.empty() || walk.loops.back().stride != 1) return std::nullopt;
  // The innermost loop then counts words, and the others step by them.
  std::vector<int64_t*> sizes = {&walk.offset, &walk.loops.back().count};
  for (size_t index = 0; index + 1 < walk.loops.size(); ++index)
    sizes.push_back(&walk.loops[index].stride);
  for (int64_t* size : sizes) {
    if (*size % int64_t{kWordBytes} != 0) return std::nullopt;
    *size /= int64_t{kWordBytes};
  }
  return simplified(walk);
}

std::vector<Walk> rolled(std::span<const Walk> pieces) {
  std::vector<Walk> walks = roll_one_level(pieces);
  for (size_t before = pieces.size(); walks.size() < before;) {
    before = walks.size();
    walks = roll_one_level(walks);
  }
  return walks;
}

void append_runs(const Walk& walk, std::vector<Run>& runs) {
  if (walk.is_contiguous()) {
    runs.push_back({walk.offset, walk.offset + walk.length()});
    return;
  }
  for (int64_t i = 0; i < walk.loops.front().count; ++i) append_runs(walk.pass(i), runs);
}

bool overlap(std::span<const Walk> first, std::span<const Walk> second) {
  if (first.empty() || second.empty()) return false;
  const std::vector<Run> a = sorted_runs(first);
  const std::vector<Run> b = sorted_runs(second);
  for (size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    if (a[i].end <= b[j].begin) {
      ++i;
    } else if (b[j].end <= a[i].begin) {
      ++j;
    } else {
      return true;
    }
  }
  return false;
}

}  // namespace npuforge::xdna
