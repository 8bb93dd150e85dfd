#include "targets/rockchip/hw/job.h"

#include <algorithm>
#include <bit>
#include <map>

#include "base/error.h"

namespace npuforge::rockchip {
namespace {

/// The lists follow it, one after another. Stored in .npuf files.
struct Header {
  uint32_t core_mask;
  std::array<uint32_t, kCores> task_counts;
};

}  // namespace

uint32_t first_cores(uint32_t core_mask, int count) {
  while (std::popcount(core_mask) > count) core_mask -= std::bit_floor(core_mask);
  return core_mask;
}

int Job::cores() const {
  int count = kCores;
  while (count > 0 && lists[count - 1].empty()) --count;
  return count;
}

Job Job::decode(base::ByteView stream) {
  base::ByteReader reader(stream);
  const auto header = reader.read<Header>("a job's header");
  Job job{header.core_mask};
  for (size_t list = 0; list < kCores; ++list) {
    job.lists[list] = base::values_of<Task>(
        reader.take(uint64_t{header.task_counts[list]} * sizeof(Task), "a job's tasks"));
    if (!std::ranges::is_sorted(job.lists[list], {}, &Task::node))
      base::reject("a job's tasks are not in the order of their nodes");
  }
  const int used = job.cores();
  if (job.core_mask >= 1U << kCores || used > std::max(std::popcount(job.core_mask), 1)) {
    base::reject("the core mask {:#x} does not suit a job of {} lists", job.core_mask, used);
  }
  return job;
}

std::vector<uint8_t> Job::encode() const {
  Header header{core_mask};
  std::vector<uint8_t> stream(sizeof header);
  for (size_t list = 0; list < kCores; ++list) {
    header.task_counts[list] = lists[list].size();
    const base::ByteView tasks = base::bytes_of(lists[list]);
    stream.insert(stream.end(), tasks.begin(), tasks.end());
  }
  base::store(stream.data(), header);
  return stream;
}

size_t Job::address_offset(size_t list, size_t index) const {
  for (size_t earlier = 0; earlier < list; ++earlier) index += lists[earlier].size();
  return sizeof(Header) + index * sizeof(Task) + offsetof(Task, address);
}

std::vector<Job::Turn> Job::serial_order() const {
  std::map<std::pair<uint32_t, size_t>, std::vector<Turn>> by_node_and_phase;
  for (size_t list = 0; list < kCores; ++list) {
    const Task* previous = nullptr;
    size_t phase = 0;
    for (const Task& task : lists[list]) {
      if (previous && task.enable_mask != previous->enable_mask) ++phase;
      if (previous && task.node != previous->node) phase = 0;
      by_node_and_phase[{task.node, phase}].push_back({list, task});
      previous = &task;
    }
  }
  std::vector<Turn> turns;
  for (const auto& [key, phase] : by_node_and_phase)
    turns.insert(turns.end(), phase.begin(), phase.end());
  return turns;
}

}  // namespace npuforge::rockchip
