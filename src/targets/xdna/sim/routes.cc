#include "targets/xdna/sim/routes.h"

#include <set>

#include "base/error.h"
#include "targets/xdna/hw/stream_switch.h"

namespace npuforge::xdna {
namespace {

using namespace field;

std::string port_name(Tile tile, const Bank& ports, int index) {
  return to_string(Address{tile, ports.at(index)});
}

/// A shim's DMA shares its ports with other users, and a multiplexer chooses.
bool is_on_switch(const TileState& state, Direction direction, int channel) {
  if (state.tile.kind() != TileKind::kShim) return true;
  const Multiplexer multiplexer = shim_multiplexer(direction, channel);
  return (state.register_at(multiplexer.offset) & multiplexer.mask) == multiplexer.value;
}

class Tracer {
 public:
  Tracer(const Partition& partition, std::optional<int> packet_id)
      : partition_(partition), packet_id_(packet_id) {}

  Route trace(const ChannelId& source) {
    if (is_on_switch(partition_.at(source.tile), source.direction, source.number)) {
      enter({source.tile, dma_port_index(source.tile.kind(), source.direction, source.number)},
            packet_id_.has_value());
    } else {
      route_.dead_end = "the shim's multiplexer does not select it";
    }
    return std::move(route_);
  }

 private:
  void enter(SwitchSlave slave, bool has_header) {
    const TileState& state = partition_.at(slave.tile);
    const TileKind kind = slave.tile.kind();
    const TileLayout& layout = layout_of(kind);
    const std::string name = port_name(slave.tile, layout.slaves, slave.index);
    if (!entered_.emplace(slave.tile, slave.index).second)
      base::reject("its route passes {} twice", name);
    const uint32_t setting = state.register_at(layout.slaves.at(slave.index));
    if (kPortEnable.get(setting) == 0) {
      route_.dead_end = name + " is not enabled";
      return;
    }
    std::optional<uint32_t> slot;
    if (kPortPacketMode.get(setting) != 0) {
      if (!has_header)
        base::reject("{} takes packets; the simulator models only headers that a descriptor adds",
                     name);
      slot = matching_slot(state, slave.index);
      if (!slot) {
        route_.dead_end = fmt::format("no slot of {} takes packet id {}", name, *packet_id_);
        return;
      }
    }

    bool is_taken = false;
    for (int master = 0; master < layout.masters.count; ++master) {
      const uint32_t word = state.register_at(layout.masters.at(master));
      if (!takes(word, slave.index, slot)) continue;
      if (!can_connect(kind, *port_at(kind, Side::kSlave, slave.index),
                       *port_at(kind, Side::kMaster, master)))
        base::reject("the switch has no path from {} to {}", name,
                     port_name(slave.tile, layout.masters, master));
      is_taken = true;
      leave(state, master, has_header && !(slot && kMasterDropHeader.get(word) != 0));
    }
    if (!is_taken) route_.dead_end = "no master takes the words of " + name;
  }

  std::optional<uint32_t> matching_slot(const TileState& state, int slave) const {
    const Bank& slots = layout_of(state.tile.kind()).slots;
    for (uint32_t offset = slots.at(slave); offset < slots.at(slave + 1); offset += kWordBytes) {
      const uint32_t slot = state.register_at(offset);
      if (kSlotEnable.get(slot) != 0 &&
          ((*packet_id_ ^ kSlotId.get(slot)) & kSlotMask.get(slot)) == 0)
        return slot;
    }
    return std::nullopt;
  }

  static bool takes(uint32_t master, int slave, std::optional<uint32_t> slot) {
    if (kPortEnable.get(master) == 0 || (kPortPacketMode.get(master) != 0) != slot.has_value())
      return false;
    if (!slot) return kMasterSlave.get(master) == slave;
    return kMasterArbiter.get(master) == kSlotArbiter.get(*slot) &&
           (kMasterSelects.get(master) >> kSlotSelect.get(*slot) & 1) != 0;
  }

  void leave(const TileState& state, int master, bool has_header) {
    const TileKind kind = state.tile.kind();
    const TileLayout& layout = layout_of(kind);
    for (int channel = 0; channel < layout.s2mm.count; ++channel) {
      if (dma_port_index(kind, Direction::kS2mm, channel) == master &&
          is_on_switch(state, Direction::kS2mm, channel)) {
        route_.sinks.push_back({{state.tile, Direction::kS2mm, channel}, has_header});
        return;
      }
    }
    const std::string name = port_name(state.tile, layout.masters, master);
    const PortKind port = port_at(kind, Side::kMaster, master)->kind;
    if (port == PortKind::kCore || port == PortKind::kControl || port == PortKind::kFifo)
      base::reject("its route leads to {}, which the simulator does not model", name);
    const std::optional<SwitchSlave> next = slave_fed_by(state.tile, master);
    if (next && partition_.contains(next->tile)) return enter(*next, has_header);
    route_.dead_end = name + " leads to no DMA and no tile of the application";
  }

  const Partition& partition_;
  std::optional<int> packet_id_;
  std::set<std::pair<Tile, int>> entered_;
  Route route_;
};

}  // namespace

std::string to_string(const ChannelId& channel) {
  return fmt::format("{} {} {}", to_string(channel.tile), name_of(channel.direction),
                     channel.number);
}

Route trace_route(const Partition& partition, const ChannelId& source,
                  std::optional<int> packet_id) {
  return base::within(to_string(source),
                      [&] { return Tracer(partition, packet_id).trace(source); });
}

}  // namespace npuforge::xdna
