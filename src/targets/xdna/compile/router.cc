#include "targets/xdna/compile/router.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace npuforge::xdna {
namespace {

std::optional<int> channel_at(Tile tile, Direction direction, int port) {
  for (int channel = 0; channel < layout_of(tile.kind()).channels(direction).count; ++channel)
    if (dma_port_index(tile.kind(), direction, channel) == port) return channel;
  return std::nullopt;
}

}  // namespace

std::vector<Hop> Router::find_path(std::span<const Port> slaves, Tile sink) const {
  struct Visit {
    Port slave;
    std::vector<Hop> path;
  };
  std::vector<Visit> queue;
  for (const Port& slave : slaves) queue.push_back({slave});
  std::set<Port> seen(slaves.begin(), slaves.end());

  for (size_t next = 0; next < queue.size(); ++next) {
    const auto [tile, slave] = queue[next].slave;
    const TileKind kind = tile.kind();
    for (int master = 0; master < layout_of(kind).masters.count; ++master) {
      const std::optional<SwitchPort> from = port_at(kind, Side::kSlave, slave);
      const std::optional<SwitchPort> to = port_at(kind, Side::kMaster, master);
      if (!from || !to || taken_masters_.contains({tile, master}) || !can_connect(kind, *from, *to))
        continue;
      std::vector<Hop> path = queue[next].path;
      path.push_back({tile, slave, master});
      if (tile == sink && channel_at(tile, Direction::kS2mm, master)) return path;
      const std::optional<SwitchSlave> fed = slave_fed_by(tile, master);
      if (fed && fed->tile.column == tile.column && fed->tile.row < kRows &&
          seen.insert({fed->tile, fed->index}).second)
        queue.push_back({{fed->tile, fed->index}, std::move(path)});
    }
  }
  return {};
}

std::optional<Circuit> Router::connect(Tile source, std::span<const Tile> sinks) {
  std::vector<Port> tree;
  for (int channel = 0; channel < layout_of(source.kind()).mm2s.count; ++channel) {
    const Port slave{source, dma_port_index(source.kind(), Direction::kMm2s, channel)};
    if (!taken_slaves_.contains(slave)) tree.push_back(slave);
  }

  // A sink in the source's tile needs a pair of channels of one number, so it chooses first. Then
  // comes the farthest, whose wires the nearer ones can tap.
  std::vector<size_t> order(sinks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) {
    return sinks[index] == source ? kRows : std::abs(sinks[index].row - source.row);
  });

  Circuit route{.sink_channels = std::vector<int>(sinks.size())};
  for (const size_t index : order) {
    const std::vector<Hop> path = find_path(tree, sinks[index]);
    if (path.empty()) return std::nullopt;
    if (route.hops.empty()) {
      route.source_channel = channel_at(source, Direction::kMm2s, path.front().slave).value_or(0);
      tree.clear();
    }
    route.sink_channels[index] =
        channel_at(sinks[index], Direction::kS2mm, path.back().master).value_or(0);
    for (const Hop& hop : path) {
      if (taken_slaves_.insert({hop.tile, hop.slave}).second)
        tree.emplace_back(hop.tile, hop.slave);
      taken_masters_.insert({hop.tile, hop.master});
      route.hops.push_back(hop);
    }
  }
  return route;
}

}  // namespace npuforge::xdna
