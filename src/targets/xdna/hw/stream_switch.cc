#include "targets/xdna/hw/stream_switch.h"

#include <fmt/core.h>

#include <array>

namespace npuforge::xdna {
namespace {

constexpr size_t kPortKinds = 9;
constexpr std::array<std::string_view, kPortKinds> kPortNames{
    "core", "dma", "control", "fifo", "south", "west", "north", "east", "trace"};

/// By kind of tile, side and kind of port. Indexes run through the kinds in this order.
constexpr int kPortCounts[3][2][kPortKinds] = {
    {{0, 0, 1, 1, 6, 4, 6, 4, 0}, {0, 0, 1, 1, 8, 4, 4, 4, 1}},
    {{0, 6, 1, 0, 4, 0, 6, 0, 0}, {0, 6, 1, 0, 6, 0, 4, 0, 1}},
    {{1, 2, 1, 1, 4, 4, 6, 4, 0}, {1, 2, 1, 1, 6, 4, 4, 4, 2}},
};

/// The southern ports of a shim's channels, by direction and channel.
constexpr int kShimDmaPorts[2][2] = {{2, 3}, {3, 7}};

bool is_vertical(PortKind kind) { return kind == PortKind::kSouth || kind == PortKind::kNorth; }

}  // namespace

int port_count(TileKind tile, Side side, PortKind kind) {
  return kPortCounts[static_cast<int>(tile)][static_cast<int>(side)][static_cast<int>(kind)];
}

std::optional<int> port_index(TileKind tile, Side side, SwitchPort port) {
  if (port.number < 0 || port.number >= port_count(tile, side, port.kind)) return std::nullopt;
  int index = port.number;
  for (int kind = 0; kind < static_cast<int>(port.kind); ++kind)
    index += port_count(tile, side, static_cast<PortKind>(kind));
  return index;
}

std::optional<SwitchPort> port_at(TileKind tile, Side side, int index) {
  for (size_t i = 0; i < kPortKinds && index >= 0; ++i) {
    const auto kind = static_cast<PortKind>(i);
    if (index < port_count(tile, side, kind)) return SwitchPort{kind, index};
    index -= port_count(tile, side, kind);
  }
  return std::nullopt;
}

int dma_port_index(TileKind tile, Direction direction, int channel) {
  const Side side = direction == Direction::kS2mm ? Side::kMaster : Side::kSlave;
  if (tile != TileKind::kShim) return port_index(tile, side, {PortKind::kDma, channel}).value();
  const int number = kShimDmaPorts[static_cast<int>(direction)][channel];
  return port_index(tile, side, {PortKind::kSouth, number}).value();
}

std::optional<SwitchSlave> slave_fed_by(Tile tile, int master_index) {
  std::optional<SwitchPort> port = port_at(tile.kind(), Side::kMaster, master_index);
  if (!port) return std::nullopt;
  // clang-format off
  switch (port->kind) {
    case PortKind::kSouth: --tile.row; port->kind = PortKind::kNorth; break;
    case PortKind::kNorth: ++tile.row; port->kind = PortKind::kSouth; break;
    case PortKind::kWest: --tile.column; port->kind = PortKind::kEast; break;
    case PortKind::kEast: ++tile.column; port->kind = PortKind::kWest; break;
    default: return std::nullopt;
  }
  // clang-format on
  if (tile.column < 0 || tile.row < 0 || tile.row >= kRows) return std::nullopt;
  return SwitchSlave{tile, port_index(tile.kind(), Side::kSlave, *port).value()};
}

bool can_connect(TileKind tile, SwitchPort slave, SwitchPort master) {
  if (!port_index(tile, Side::kSlave, slave) || !port_index(tile, Side::kMaster, master))
    return false;
  const bool passes_memory_tile =
      tile == TileKind::kMemory && is_vertical(slave.kind) && is_vertical(master.kind);
  // A shim's southern ports lead to different DMA channels, so nothing turns back there.
  const bool turns_back =
      slave.kind == master.kind && !(tile == TileKind::kShim && slave.kind == PortKind::kSouth);
  return !(passes_memory_tile || turns_back) || slave.number == master.number;
}

Multiplexer shim_multiplexer(Direction direction, int channel) {
  constexpr int kShifts[2][2] = {{4, 6}, {10, 14}};
  const int shift = kShifts[static_cast<int>(direction)][channel];
  return {direction == Direction::kMm2s ? 0x1F000U : 0x1F004U, 3U << shift, 1U << shift};
}

std::string to_string(SwitchPort port) {
  return fmt::format("{}{}", kPortNames[static_cast<size_t>(port.kind)], port.number);
}

}  // namespace npuforge::xdna
