// The cores need machine code from AMD's compiler, so these cases only move data. They do show
// whether the firmware takes our PDI and sequence, and the driver our calls.
#include <algorithm>

#include "api/selftest/programs.h"
#include "targets/xdna/device/device.h"
#include "targets/xdna/hw/registers.h"
#include "targets/xdna/hw/stream_switch.h"
#include "targets/xdna/vendor/overlay.h"
#include "targets/xdna/vendor/sequence.h"

namespace npuforge::selftest {
namespace {

using namespace xdna;
using enum Direction;

constexpr Tile kShim{0, kShimRow};
constexpr Tile kMemory{0, kMemoryRow};
constexpr int64_t kSide = 16;
constexpr int64_t kBlockWords = kSide * kSide;
constexpr Descriptor kInOrder{};
constexpr Descriptor kByColumns{.step = {kSide, 1, 1, 1}, .wrap = {kSide, kSide}};

int port(Tile tile, Side side, PortKind kind) {
  return port_index(tile.kind(), side, {kind}).value();
}

void connect(Tile tile, int slave, int master, Configuration& commands) {
  const TileLayout& layout = layout_of(tile.kind());
  const uint32_t enable = field::kPortEnable.put(1);
  commands.push_back({Write{{tile, layout.slaves.at(slave)}, enable}});
  commands.push_back({Write{{tile, layout.masters.at(master)}, enable | slave}});
}

int dma_port(Tile tile, Direction direction) { return dma_port_index(tile.kind(), direction, 0); }

Write start(Tile tile, Direction direction, uint32_t task) {
  return {{tile, layout_of(tile.kind()).channels(direction).base + kQueueOffset}, task};
}

Configuration shim_multiplexers() {
  Configuration commands;
  for (const Direction direction : {kS2mm, kMm2s}) {
    const auto [offset, mask, value] = shim_multiplexer(direction, 0);
    commands.push_back({MaskedWrite{{kShim, offset}, value, mask}});
  }
  return commands;
}

Configuration through_the_shim() {
  Configuration commands = shim_multiplexers();
  connect(kShim, dma_port(kShim, kMm2s), dma_port(kShim, kS2mm), commands);
  return commands;
}

/// One block at a time is stored and then read by `reading`. Lock 0 counts room, and lock 1 data.
Configuration through_the_memory_tile(const Descriptor& reading) {
  Configuration commands = shim_multiplexers();
  connect(kShim, dma_port(kShim, kMm2s), port(kShim, Side::kMaster, PortKind::kNorth), commands);
  connect(kShim, port(kShim, Side::kSlave, PortKind::kNorth), dma_port(kShim, kS2mm), commands);
  connect(kMemory, port(kMemory, Side::kSlave, PortKind::kSouth), dma_port(kMemory, kS2mm),
          commands);
  connect(kMemory, dma_port(kMemory, kMm2s), port(kMemory, Side::kMaster, PortKind::kSouth),
          commands);
  commands.push_back({Write{{kMemory, kMemoryLayout.locks.at(0)}, 1}});
  commands.push_back({Write{{kMemory, kMemoryLayout.locks.at(1)}, 0}});
  for (const int index : {0, 1}) {
    Descriptor descriptor = index == 0 ? kInOrder : reading;
    descriptor.address = kMemoryLayout.dma_memory_base / kWordBytes;
    descriptor.length = kBlockWords;
    descriptor.valid = descriptor.use_next = descriptor.acquire_enable = 1;
    descriptor.next = index;
    descriptor.acquire_id = kMemoryLayout.dma_lock_base + index;
    descriptor.acquire_value = -1;
    descriptor.release_id = kMemoryLayout.dma_lock_base + 1 - index;
    descriptor.release_value = 1;
    const DescriptorWords words = pack(TileKind::kMemory, descriptor);
    commands.push_back(
        {BlockWrite{{kMemory, kMemoryLayout.descriptors.at(index)}, {words.begin(), words.end()}}});
    commands.push_back({start(kMemory, index == 0 ? kS2mm : kMm2s, index)});
  }
  return commands;
}

/// Sends `blocks` of noise, read by `reading`, in each of `calls`, and gives all that comes back.
struct Traffic {
  Configuration configuration;
  Descriptor reading;
  int64_t blocks = 1;
  int calls = 1;

  Values operator()(const Bench& bench) const {
    const auto describe = [&](Descriptor descriptor, int index) {
      descriptor.length = blocks * kBlockWords;
      descriptor.valid = 1;
      return WriteHostDescriptor{0, 1, index, index, pack(TileKind::kShim, descriptor)};
    };
    const Words sequence = encode_seq({{describe(kInOrder, 1)},
                                       {start(kShim, kS2mm, field::kIssueToken.put(1) | 1)},
                                       {describe(reading, 0)},
                                       {start(kShim, kMm2s, 0)},
                                       {WaitForToken{}}});
    const auto device = bench.open_array(make_overlay("selftest", configuration, 2));
    const size_t size = blocks * kBlockWords * kWordBytes;
    const auto input = device->allocate(size);
    const auto output = device->allocate(size);
    Values values;
    for (int call = 0; call < calls; ++call) {
      std::ranges::copy(stored(noise(size, 0, 255, call), ElementType::kUint8),
                        input->bytes().begin());
      input->sync_to_device();
      device->call(sequence, std::array{input.get(), output.get()});
      output->sync_from_device();
      values.insert(values.end(), output->bytes().begin(), output->bytes().end());
    }
    return values;
  }
};

}  // namespace

Cases xdna_cases() {
  const Configuration shim = through_the_shim();
  const Configuration memory = through_the_memory_tile(kInOrder);
  Cases cases;
  const auto add = [&](const char* name, const char* purpose, const Traffic& traffic) {
    cases.emplace_back(name, purpose, traffic);
  };
  add("loopback", "That the driver and the firmware take our calls, PDI and sequence", {shim});
  add("shim_strides", "A shim that reads by columns", {shim, kByColumns});
  add("memory_tile", "Routes, locks and a ring of descriptors", {memory, kInOrder, 8});
  add("memory_strides", "A memory tile that reads by columns",
      {through_the_memory_tile(kByColumns), kInOrder, 2});
  add("repeated_calls", "That the array keeps its state, and caches keep no old data",
      {memory, kInOrder, 2, 3});
  return cases;
}

}  // namespace npuforge::selftest
