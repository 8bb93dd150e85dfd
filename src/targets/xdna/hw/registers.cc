#include "targets/xdna/hw/registers.h"

#include <fmt/core.h>

#include <bit>
#include <vector>

#include "targets/xdna/hw/descriptor.h"
#include "targets/xdna/hw/stream_switch.h"

namespace npuforge::xdna {
namespace {

using enum TileKind;

struct NamedRange {
  TileKind kind;
  uint32_t first;
  uint32_t bytes;
  std::string_view name;
};

/// All that `Region::kEvents` covers.
constexpr NamedRange kEventRanges[] = {
    {kShim, 0x14100, 0x30, "lock_events"},
    {kShim, 0x15000, 0x14, "interrupts_level2"},
    {kShim, 0x31000, 0x100, "counters"},
    {kShim, 0x33000, 0x10, "logic_interface"},  // the widths of streams that an NPU does not have
    {kShim, 0x34000, 0x600, "events"},
    {kShim, 0x35000, 0x60, "interrupts_level1"},
    {kShim, 0x3FF00, 0x8, "switch_events"},
    {kMemory, 0x91000, 0x100, "counters"},
    {kMemory, 0x92110, 0x4, "ecc_scrubbing"},
    {kMemory, 0x94000, 0x600, "events"},
    {kMemory, 0xA06A0, 0x4, "dma_events"},
    {kMemory, 0xB0F00, 0x8, "switch_events"},
    {kMemory, 0xC0400, 0x30, "lock_events"},
    {kCompute, 0x11000, 0x100, "memory_counters"},
    {kCompute, 0x12110, 0x4, "memory_ecc_scrubbing"},
    {kCompute, 0x14000, 0x600, "memory_events"},
    {kCompute, 0x1F100, 0x30, "lock_events"},
    {kCompute, 0x31500, 0x100, "core_counters"},
    {kCompute, 0x32030, 0x8, "error_halt"},
    {kCompute, 0x32110, 0x4, "core_ecc_scrubbing"},
    {kCompute, 0x34000, 0x600, "core_events"},
    {kCompute, 0x3FF00, 0x8, "switch_events"},
};

/// The channels' status registers, by kind of tile and direction.
constexpr uint32_t kStatusOffsets[3][2] = {
    {0x1D220, 0x1D228}, {0xA0660, 0xA0680}, {0x1DF00, 0x1DF10}};

const NamedRange* event_range_at(TileKind kind, uint32_t offset) {
  for (const NamedRange& range : kEventRanges)
    if (range.kind == kind && offset - range.first < range.bytes) return &range;
  return nullptr;
}

int word_in(const Bank& bank, uint32_t offset) {
  return static_cast<int>((offset - bank.base) % bank.stride / kWordBytes);
}

std::string port_name(TileKind kind, Side side, int index) {
  const std::optional<SwitchPort> port = port_at(kind, side, index);
  return port ? to_string(*port) : std::to_string(index);
}

std::string name_in_tile(TileKind kind, uint32_t offset) {
  const auto [region, index, word, direction] = locate(kind, offset);
  const std::string_view channel = direction == Direction::kS2mm ? "s2mm" : "mm2s";
  // clang-format off
  switch (region) {
    case Region::kData: return fmt::format("data[{:#x}]", offset);
    case Region::kProgram: return fmt::format("program[{:#x}]", offset - kProgramOffset);
    case Region::kCoreControl: return "core.control";
    case Region::kLock: return fmt::format("lock[{}]", index);
    case Region::kDescriptor: return fmt::format("bd[{}].word{}", index, word);
    case Region::kChannelControl: return fmt::format("{}[{}].control", channel, index);
    case Region::kChannelQueue: return fmt::format("{}[{}].queue", channel, index);
    case Region::kChannelStatus: return fmt::format("{}[{}].status", channel, index);
    case Region::kMaster: return fmt::format("master[{}]", port_name(kind, Side::kMaster, index));
    case Region::kSlave: return fmt::format("slave[{}]", port_name(kind, Side::kSlave, index));
    case Region::kSlot:
      return fmt::format("slave[{}].slot{}", port_name(kind, Side::kSlave, index), word);
    case Region::kMultiplexer: return fmt::format("{}.multiplexer", channel);
    case Region::kEvents:
      return fmt::format("{}[{:#x}]", event_range_at(kind, offset)->name, offset);
    case Region::kUnknown: break;
  }
  // clang-format on
  return fmt::format("unknown[{:#x}]", offset);
}

/// `value` tells a master's mode.
std::vector<Field> fields_of(TileKind kind, const Location& location, uint32_t value) {
  using namespace field;
  switch (location.region) {
    case Region::kCoreControl:
      return {kCoreEnable, kCoreReset};
    case Region::kLock:
      return {kLockValue};
    case Region::kChannelControl:
      return {kControllerId, kChannelReset, kChannelOutOfOrder, kChannelCompress, kFinishOnTlast};
    case Region::kChannelQueue:
      return {first_descriptor(kind), kRepeats, kIssueToken};
    case Region::kMaster:
      if (kPortPacketMode.get(value) == 0) return {kPortEnable, kMasterSlave};
      return {kPortEnable, kPortPacketMode, kMasterDropHeader, kMasterArbiter, kMasterSelects};
    case Region::kSlave:
      return {kPortEnable, kPortPacketMode};
    case Region::kSlot:
      return {kSlotEnable, kSlotId, kSlotMask, kSlotArbiter, kSlotSelect};
    case Region::kMultiplexer: {
      std::vector<Field> fields;
      for (const std::string_view name : {"channel0", "channel1"}) {
        const int channel = static_cast<int>(fields.size());
        const auto low = static_cast<uint8_t>(
            std::countr_zero(shim_multiplexer(location.direction, channel).mask));
        fields.push_back({name, static_cast<uint8_t>(low + 1), low});
      }
      return fields;
    }
    default:
      return {};
  }
}

}  // namespace

Location locate(TileKind kind, uint32_t offset) {
  if (offset % kWordBytes != 0) return {};
  const TileLayout& layout = layout_of(kind);
  if (offset < layout.memory_bytes) return {Region::kData, static_cast<int>(offset / kWordBytes)};
  if (kind == kCompute && offset - kProgramOffset < kProgramBytes)
    return {Region::kProgram, static_cast<int>((offset - kProgramOffset) / kWordBytes)};
  if (kind == kCompute && offset == kCoreControlOffset) return {Region::kCoreControl};
  if (const auto lock = layout.locks.find(offset); lock && word_in(layout.locks, offset) == 0)
    return {Region::kLock, *lock};
  if (const auto descriptor = layout.descriptors.find(offset)) {
    const int word = word_in(layout.descriptors, offset);
    return word < layout.descriptor_words ? Location{Region::kDescriptor, *descriptor, word}
                                          : Location{};
  }
  for (const Direction direction : {Direction::kS2mm, Direction::kMm2s}) {
    const Bank& channels = layout.channels(direction);
    if (const auto channel = channels.find(offset)) {
      const bool is_queue = offset == channels.at(*channel) + kQueueOffset;
      return {is_queue ? Region::kChannelQueue : Region::kChannelControl, *channel, 0, direction};
    }
    const Bank statuses{kStatusOffsets[static_cast<int>(kind)][static_cast<int>(direction)],
                        kWordBytes, channels.count};
    if (const auto channel = statuses.find(offset))
      return {Region::kChannelStatus, *channel, 0, direction};
    if (kind == kShim && offset == shim_multiplexer(direction, 0).offset)
      return {Region::kMultiplexer, 0, 0, direction};
  }
  if (const auto master = layout.masters.find(offset)) return {Region::kMaster, *master};
  if (const auto slave = layout.slaves.find(offset)) return {Region::kSlave, *slave};
  if (const auto slave = layout.slots.find(offset))
    return {Region::kSlot, *slave, word_in(layout.slots, offset)};
  return event_range_at(kind, offset) ? Location{Region::kEvents} : Location{};
}

std::string to_string(const Address& address) {
  return to_string(address.tile) + " " + name_in_tile(address.tile.kind(), address.offset);
}

std::string describe_value(const Address& address, uint32_t value, uint32_t mask) {
  const TileKind kind = address.tile.kind();
  const Location location = locate(kind, address.offset);
  value &= mask;
  if (location.region == Region::kDescriptor)
    return describe_descriptor(kind, {&value, 1}, location.word);

  const std::vector<Field> fields = fields_of(kind, location, value);
  if (fields.empty()) return {};
  std::string text;
  uint32_t unknown = value;
  for (const Field& field : fields) {
    unknown &= ~field.mask();
    if ((field.mask() & mask) == 0) continue;
    const auto meaning = static_cast<int>(field.get(value));
    const bool is_port =
        location.region == Region::kMaster && field.name == field::kMasterSlave.name;
    text += fmt::format(" {}={}", field.name,
                        is_port ? port_name(kind, Side::kSlave, meaning) : std::to_string(meaning));
  }
  if (unknown != 0) text += fmt::format(" unknown_bits={:#x}", unknown);
  return text.empty() ? text : text.substr(1);
}

}  // namespace npuforge::xdna
