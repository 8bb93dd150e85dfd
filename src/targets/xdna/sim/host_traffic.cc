#include "targets/xdna/sim/host_traffic.h"

#include <algorithm>

#include "base/error.h"
#include "targets/xdna/sim/partition.h"

namespace npuforge::xdna {
namespace {

void add_task(TileState& shim, Direction direction, uint32_t task, std::vector<HostTraffic>& all) {
  std::vector<int64_t> chain{field::first_descriptor(TileKind::kShim).get(task)};
  bool is_ring = false;
  while (!is_ring && shim.descriptors[chain.back()].fields.use_next != 0) {
    const int64_t next = shim.descriptors[chain.back()].fields.next;
    is_ring = std::ranges::count(chain, next) > 0;
    if (!is_ring) chain.push_back(next);
  }

  for (const int64_t index : chain) {
    auto& [fields, pattern] = shim.descriptors[index];
    int64_t highest_iteration = 0;
    const int64_t loads = is_ring ? fields.iteration_wrap + 1 : field::kRepeats.get(task);
    for (int64_t load = 0; load < loads; ++load) {
      highest_iteration = std::max(highest_iteration, fields.iteration_current);
      if (++fields.iteration_current >= fields.iteration_wrap) fields.iteration_current = 0;
    }
    if (pattern.extent == 0) continue;
    const auto [argument, offset] = HostAddress::of(fields.address);
    if (argument < 0 || argument >= HostAddress::kArguments)
      base::reject("descriptor {} of {} points into none of the call's buffers", index,
                   to_string(shim.tile));
    all.resize(std::max<size_t>(all.size(), argument + 1));
    HostTraffic& traffic = all[argument];
    const int64_t end = offset + highest_iteration * fields.iteration_step + pattern.extent;
    traffic.bytes = std::max<uint64_t>(traffic.bytes, end * kWordBytes);
    (direction == Direction::kMm2s ? traffic.is_read : traffic.is_written) = true;
  }
}

}  // namespace

std::vector<HostTraffic> host_traffic(const CommandList& commands, int columns) {
  Partition partition(columns);
  std::vector<HostTraffic> all;
  const Partition::RegisterWatcher watcher = [&](Tile tile, const Location& location,
                                                 uint32_t value) {
    if (tile.row == kShimRow && location.region == Region::kChannelQueue)
      add_task(partition.at(tile), location.direction, value, all);
  };
  for (const Command& command : commands)
    base::within(fmt::format("word {}", command.word),
                 [&] { partition.apply(command.operation, watcher); });
  return all;
}

}  // namespace npuforge::xdna
