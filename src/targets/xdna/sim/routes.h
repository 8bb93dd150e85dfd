// Where the stream switches, as they are set, take the words of an MM2S channel.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "targets/xdna/sim/partition.h"

namespace npuforge::xdna {

struct ChannelId {
  Tile tile;
  Direction direction = Direction::kS2mm;
  int number = 0;

  auto operator<=>(const ChannelId&) const = default;
};

/// "(0,1) MM2S 2".
std::string to_string(const ChannelId& channel);

struct Route {
  struct Sink {
    ChannelId channel;
    bool gets_header = true;  ///< of a packet: no switch on the way drops it
  };

  std::vector<Sink> sinks;
  /// Why some branch leads nowhere, which stalls all of them. Empty if none does.
  std::string dead_end;
};

/// `packet_id` is that of the header, if the words follow one. An Error for a setting that no
/// switch can carry out, and for a port that is not modelled.
Route trace_route(const Partition& partition, const ChannelId& source,
                  std::optional<int> packet_id = {});

}  // namespace npuforge::xdna
