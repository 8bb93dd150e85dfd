// Each tile has a stream switch. A *slave* is an input of it and a *master* an output. In circuit
// mode a master names the slave that feeds it; several masters that name one slave are a broadcast.
#pragma once

#include <optional>
#include <string>

#include "targets/xdna/hw/array.h"

namespace npuforge::xdna {

enum class Side : uint8_t { kMaster, kSlave };

enum class PortKind : uint8_t {
  kCore,
  kDma,  ///< a master feeds that S2MM channel; a slave is fed by that MM2S channel
  kControl,
  kFifo,
  kSouth,
  kWest,
  kNorth,
  kEast,
  kTrace,
};

struct SwitchPort {
  PortKind kind = PortKind::kCore;
  int number = 0;  ///< among the ports of its kind

  auto operator<=>(const SwitchPort&) const = default;
};

int port_count(TileKind tile, Side side, PortKind kind);

/// Its place in `TileLayout::masters` or `slaves`; nothing if this kind of tile has no such port.
std::optional<int> port_index(TileKind tile, Side side, SwitchPort port);
std::optional<SwitchPort> port_at(TileKind tile, Side side, int index);

/// The index of the master that feeds an S2MM channel, or of the slave that an MM2S channel feeds.
/// A shim's are southern ports, behind `shim_multiplexer`. The channel must exist.
int dma_port_index(TileKind tile, Direction direction, int channel);

struct SwitchSlave {
  Tile tile;
  int index = 0;
};

/// Where a master's wire ends: in a neighbour's switch, which the caller's partition may lack.
/// Nothing for a port that stays in its tile or leaves the array.
std::optional<SwitchSlave> slave_fed_by(Tile tile, int master_index);

/// Whether the switch has a path between them. The number must stay the same from DMA to DMA, for
/// turning back, and for passing north or south through a memory tile.
bool can_connect(TileKind tile, SwitchPort slave, SwitchPort master);

/// A shim's DMA channel is on its southern port while (register & mask) == value.
struct Multiplexer {
  uint32_t offset;
  uint32_t mask;
  uint32_t value;
};
Multiplexer shim_multiplexer(Direction direction, int channel);

/// "north2", "dma0".
std::string to_string(SwitchPort port);

}  // namespace npuforge::xdna
