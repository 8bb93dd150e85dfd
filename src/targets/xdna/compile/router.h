// Finds circuits through the stream switches of one column.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "targets/xdna/hw/stream_switch.h"

namespace npuforge::xdna {

/// A connection inside one switch, by the indexes of its ports.
struct Hop {
  Tile tile;
  int slave = 0;
  int master = 0;
};

/// A tree from an MM2S channel to S2MM channels.
struct Circuit {
  int source_channel = 0;
  std::vector<int> sink_channels;
  std::vector<Hop> hops;
};

class Router {
 public:
  /// Takes free channels, and the fewest free wires. After a failure the Router is of no more use.
  std::optional<Circuit> connect(Tile source, std::span<const Tile> sinks);

 private:
  using Port = std::pair<Tile, int>;

  /// The shortest path from one of `slaves` to a free S2MM channel of `sink`; empty if none.
  std::vector<Hop> find_path(std::span<const Port> slaves, Tile sink) const;

  std::set<Port> taken_slaves_;
  std::set<Port> taken_masters_;
};

}  // namespace npuforge::xdna
