#include "targets/xdna/sim/machine.h"

#include <numeric>

#include "support/random.h"
#include "support/testing.h"
#include "targets/xdna/hw/stream_switch.h"
#include "targets/xdna/sim/host_core.h"
#include "targets/xdna/sim/host_traffic.h"
#include "targets/xdna/sim/simulator.h"
#include "targets/xdna/vendor/transaction.h"

namespace npuforge::xdna {
namespace {

using enum Direction;
using enum PortKind;
using test::fails;
using test::rejects;
using testing::ElementsAre;

constexpr Tile kShim{0, 0}, kMemory{0, 1}, kCompute{0, 2};
constexpr int64_t kOwnWords = kMemoryLayout.dma_memory_base / kWordBytes;
constexpr int64_t kOwnLock = kMemoryLayout.dma_lock_base;
constexpr uint32_t kEnabled = 1U << 31, kPackets = 1U << 30;
constexpr SwitchPort kFromHost{kSouth, 3}, kToHost{kSouth, 2};

/// Writes commands by the names of what they set.
struct Script {
  CommandList commands;

  Script& add(Operation operation) {
    commands.push_back({std::move(operation), static_cast<uint32_t>(commands.size())});
    return *this;
  }
  Script& write(Tile tile, uint32_t offset, uint32_t value) {
    return add(Write{{tile, offset}, value});
  }
  Script& lock(Tile tile, int index, int value) {
    return write(tile, layout_of(tile.kind()).locks.at(index), value);
  }
  Script& descriptor(Tile tile, int index, Descriptor fields) {
    fields.valid = 1;
    const TileLayout& layout = layout_of(tile.kind());
    const DescriptorWords words = pack(tile.kind(), fields);
    return add(BlockWrite{{tile, layout.descriptors.at(index)},
                          {words.begin(), words.begin() + layout.descriptor_words}});
  }
  Script& start(const ChannelId& id, int first, int repeats = 1, bool token = false) {
    const Bank& channels = layout_of(id.tile.kind()).channels(id.direction);
    return write(id.tile, channels.at(id.number) + kQueueOffset,
                 first | (repeats - 1) << 16 | (token ? 1U << 31 : 0));
  }
  Script& port(Tile tile, Side side, SwitchPort port, uint32_t value) {
    const TileLayout& layout = layout_of(tile.kind());
    const Bank& bank = side == Side::kMaster ? layout.masters : layout.slaves;
    return write(tile, bank.at(port_index(tile.kind(), side, port).value()), value);
  }
  Script& connect(Tile tile, SwitchPort slave, SwitchPort master) {
    port(tile, Side::kSlave, slave, kEnabled);
    return port(tile, Side::kMaster, master,
                kEnabled | port_index(tile.kind(), Side::kSlave, slave).value());
  }
  /// Channel 0 of the shim, both ways, to the memory tile's southern ports 0.
  Script& reach_host() {
    write(kShim, 0x1F000, 1 << 10).write(kShim, 0x1F004, 1 << 4);
    return connect(kShim, kFromHost, {kNorth, 0}).connect(kShim, {kNorth, 0}, kToHost);
  }
  /// Buffer 0 goes in, and buffer 1 comes out.
  Script& host(Direction direction, Descriptor fields, int repeats = 1) {
    const int index = direction == kS2mm;
    fields.valid = 1;
    add(WriteHostDescriptor{0, 1, index, index, pack(TileKind::kShim, fields)});
    return start({kShim, direction, 0}, index, repeats, direction == kS2mm);
  }
  Script& wait() { return add(WaitForToken{kShim}); }
};

Script exchange(int64_t in_words, int64_t out_words) {
  return Script().host(kS2mm, {.length = out_words}).host(kMm2s, {.length = in_words}).wait();
}

/// A descriptor that follows itself, and takes one lock and gives another.
Descriptor cycling(Descriptor fields, int index, int64_t takes, int64_t gives) {
  fields.acquire_enable = fields.release_value = fields.use_next = 1;
  fields.acquire_value = -1;
  fields.acquire_id = takes;
  fields.release_id = gives;
  fields.next = index;
  return fields;
}

/// One buffer in the memory tile, between the host's two.
Script staging(const Descriptor& in, const Descriptor& out, int64_t locks = kOwnLock) {
  Script script;
  script.reach_host().lock({static_cast<int>(locks / kOwnLock) - 1, kMemoryRow}, 0, 1);
  script.connect(kMemory, {kSouth, 0}, {kDma, 0}).connect(kMemory, {kDma, 0}, {kSouth, 0});
  script.descriptor(kMemory, 0, cycling(in, 0, locks, locks + 1)).start({kMemory, kS2mm, 0}, 0);
  return script.descriptor(kMemory, 1, cycling(out, 1, locks + 1, locks))
      .start({kMemory, kMm2s, 0}, 1);
}

Script staging(int64_t words) { return staging({kOwnWords, words}, {kOwnWords, words}); }

/// Four words at a time pass through the core of `kCompute`.
Script through_core() {
  Script script;
  script.reach_host().lock(kCompute, 0, 1).lock(kCompute, 2, 1);
  script.connect(kMemory, {kSouth, 0}, {kNorth, 0}).connect(kMemory, {kNorth, 0}, {kSouth, 0});
  script.connect(kCompute, {kSouth, 0}, {kDma, 0}).connect(kCompute, {kDma, 0}, {kSouth, 0});
  script.descriptor(kCompute, 0, cycling({0x100, 4}, 0, 0, 1)).start({kCompute, kS2mm, 0}, 0);
  script.descriptor(kCompute, 1, cycling({0x200, 4}, 1, 3, 2)).start({kCompute, kMm2s, 0}, 1);
  return script.write(kCompute, kCoreControlOffset, 1);
}

std::string core_with(const std::string& call, const std::string& last = "release 51 1") {
  return "core 0 2\nacquire 49 -1\nacquire 50 -1\nload n 0x71000\n" + call + "\nrelease 48 1\n" +
         last;
}

const std::string kAdd = "call plusn 0x70400:16 0x70800:16 16 n";

/// The input counts from 1.
Words run(Machine& machine, const Script& sequence, size_t in_words, size_t out_words) {
  Words in(in_words), out(out_words);
  std::iota(in.begin(), in.end(), 1);
  const auto bytes = [](Words& words) {
    return base::ByteSpan(reinterpret_cast<uint8_t*>(words.data()), words.size() * kWordBytes);
  };
  machine.run(sequence.commands, std::vector{bytes(in), bytes(out)});
  return out;
}

Words run(const Script& configuration, const Script& sequence, size_t in_words, size_t out_words,
          const std::string& binding = "") {
  Machine machine(configuration.commands, 2, host_cores(read_binding(binding)));
  return run(machine, sequence, in_words, out_words);
}

std::function<void()> running(const Script& configuration, const Script& sequence,
                              const std::string& binding = "") {
  return [=] { run(configuration, sequence, 8, 8, binding); };
}

/// Where word k lies, by the definition; -1 for padding.
int64_t offset_of(const Descriptor& fields, int64_t k) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < 4; ++axis) {
    const bool wraps = axis < 3 && fields.wrap[axis] != 0;
    const int64_t before = axis < 3 ? fields.pad_before[axis] : 0;
    const int64_t radix = wraps ? before + fields.wrap[axis] + fields.pad_after[axis] : k + 1;
    const int64_t digit = k % radix - before;
    if (digit < 0 || (wraps && digit >= fields.wrap[axis])) return -1;
    offset += digit * fields.step[axis];
    if (!wraps) break;
    k /= radix;
  }
  return offset;
}

TEST(Descriptors, WalkMemoryAsTheirDefinitionSays) {
  test::for_all_seeds(2000, [](test::Random& random) {
    Descriptor fields{.length = random.between(1, 200)};
    for (size_t axis = 0; axis < 4; ++axis) {
      const bool continues = axis > 0 && fields.wrap[axis - 1] != 0 && random.chance(0.5);
      fields.step[axis] =
          continues ? fields.step[axis - 1] * fields.wrap[axis - 1] : random.between(1, 5);
      if (axis == 3) break;
      fields.wrap[axis] = random.between(0, 4);
      if (random.chance(0.2)) fields.pad_before[axis] = random.between(0, 2);
      if (random.chance(0.2)) fields.pad_after[axis] = random.between(0, 2);
    }
    const Pattern pattern(fields);
    int64_t k = 0, highest = -1;
    for (Cursor cursor(pattern); cursor.remaining() > 0;) {
      const Cursor::Run run = cursor.run();
      const int words = random.between(1, static_cast<int>(run.words));
      for (int word = 0; word < words; ++word, ++k) {
        ASSERT_EQ(run.is_padding ? -1 : run.offset + word * run.step, offset_of(fields, k)) << k;
        highest = std::max(highest, offset_of(fields, k));
      }
      cursor.advance(words);
    }
    EXPECT_EQ(k, fields.length);
    EXPECT_EQ(pattern.extent, highest + 1);
  });
}

TEST(Descriptors, TransposeInTheMemoryTile) {
  const Descriptor by_columns{kOwnWords, 6, {3, 1, 1, 1}, {2, 3}};
  EXPECT_THAT(run(staging({kOwnWords, 6}, by_columns), exchange(12, 12), 12, 12),
              ElementsAre(1, 4, 2, 5, 3, 6, 7, 10, 8, 11, 9, 12));
}

TEST(Descriptors, PadWithZeros) {
  const Descriptor padded{kOwnWords, 8, {1, 2, 1, 1}, {2}, {1}, {1}};
  EXPECT_THAT(run(staging({kOwnWords, 4}, padded), exchange(4, 8), 4, 8),
              ElementsAre(0, 1, 2, 0, 0, 3, 4, 0));
}

TEST(Descriptors, IterateOverRepeatsAndWrap) {
  const Descriptor windows{.address = 1, .length = 2, .iteration_step = 3, .iteration_wrap = 3};
  const Script sequence = Script().host(kS2mm, {.length = 8}).host(kMm2s, windows, 4).wait();
  EXPECT_THAT(run(staging(2), sequence, 9, 8), ElementsAre(2, 3, 5, 6, 8, 9, 2, 3));

  const std::vector<HostTraffic> traffic = host_traffic(sequence.commands, 1);
  ASSERT_EQ(traffic.size(), 2);
  EXPECT_TRUE(traffic[0].bytes == 36 && traffic[0].is_read && !traffic[0].is_written);
  EXPECT_TRUE(traffic[1].bytes == 32 && traffic[1].is_written && !traffic[1].is_read);
}

TEST(Descriptors, ReachTheEasternMemoryTile) {
  Machine machine(staging({2 * kOwnWords, 2}, {2 * kOwnWords, 2}, 2 * kOwnLock).commands, 2, {});
  EXPECT_THAT(run(machine, exchange(4, 4), 4, 4), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(machine.partition().read({{1, kMemoryRow}, 4}), 4);
}

TEST(Descriptors, OutsideTheirMemoryAreRefused) {
  const Script sequence = exchange(8, 8);
  EXPECT_THAT(running(staging({kOwnWords - 1, 8}, {kOwnWords, 8}), sequence),
              rejects("(0,1) S2MM 0, descriptor 0: it covers bytes 0x7fffc to 0x8001b, outside"));
  EXPECT_THAT(running(Script()
                          .descriptor(kCompute, 3, {0x3FF0, 2, {0x10, 1, 1, 1}})
                          .start({kCompute, kMm2s, 1}, 3),
                      sequence),
              rejects("descriptor 3: it covers bytes 0xffc0 to 0x10003, outside its memory"));
  EXPECT_THAT(running(staging(8), exchange(9, 8)), rejects("needs 36 bytes of buffer 0"));
  EXPECT_THAT(running(Script().descriptor(kShim, 0, {0, 1}).start({kShim, kMm2s, 0}, 0), sequence),
              rejects("none of the call's"));
}

TEST(Channels, RefuseWhatTheChipCannotDoOrIsNotModelled) {
  const auto configuring = [](const Script& script) { return running(script, {}); };
  EXPECT_THAT(configuring(Script().start({kMemory, kS2mm, 1}, 0)), rejects("descriptors 24 to 47"));
  EXPECT_THAT(configuring(Script().start({kCompute, kS2mm, 0}, 5)), rejects("not marked valid"));
  EXPECT_THAT(configuring(Script().write(kCompute, 0x1DE00, 1 << 4)), rejects("model compress"));
  EXPECT_THAT(configuring(Script().write(kCompute, 0x60000, 1)), rejects("model the register"));
  EXPECT_THAT(configuring(Script().write({2, 2}, 0, 1)), rejects("there is no tile (2,2)"));

  Script crowded = Script().descriptor(kCompute, 0, {0, 1});
  for (int task = 0; task < 5; ++task) crowded.start({kCompute, kS2mm, 0}, 0);
  EXPECT_NO_THROW(configuring(crowded)());
  EXPECT_THAT(configuring(crowded.start({kCompute, kS2mm, 0}, 0)), fails("fill its queue"));
}

TEST(Locks, WaitForEqualityAndKeepTheirRange) {
  Lock lock{kCompute, 3, 2};
  EXPECT_FALSE(lock.try_acquire(1) || lock.try_acquire(-3));
  EXPECT_TRUE(lock.try_acquire(2) && lock.try_acquire(-2) && lock.try_acquire(0));
  lock.release(63);
  EXPECT_THAT([&] { lock.release(1); }, fails("lock 3 of (0,2) holds 63"));
}

TEST(Switches, BroadcastAndStallWhileAnyReceiverDoes) {
  Script script = staging(2).connect(kMemory, {kSouth, 0}, {kDma, 2});
  script.descriptor(kMemory, 2, {kOwnWords + 16, 4}).start({kMemory, kS2mm, 2}, 2);
  Machine machine(script.commands, 1, {});
  EXPECT_THAT(run(machine, exchange(4, 4), 4, 4), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(machine.partition().read({kMemory, 19 * kWordBytes}), 4);
  EXPECT_THAT([&] { run(machine, exchange(4, 4), 4, 4); }, fails("(0,1) S2MM 2 has no task left"));
}

TEST(Switches, RoutePacketsByTheirIds) {
  Script script = Script().reach_host();
  script.port(kMemory, Side::kSlave, {kSouth, 0}, kEnabled | kPackets);
  for (const int id : {1, 2}) {
    const int slave = port_index(TileKind::kMemory, Side::kSlave, {kSouth, 0}).value();
    const int channel = 2 * id;
    script.write(kMemory, kMemoryLayout.slots.at(slave) + 4 * id,
                 id << 24 | 31 << 16 | 1 << 8 | id);
    const uint32_t drops_header = id == 1 ? 1 << 7 : 0;
    script.port(kMemory, Side::kMaster, {kDma, channel},
                kEnabled | kPackets | drops_header | 1 << 3 | id);
    script.descriptor(kMemory, id, {kOwnWords + int64_t{8} * id, 3});
    script.start({kMemory, kS2mm, channel}, id);
  }
  Machine machine(script.commands, 1, {});
  run(machine,
      Script()
          .host(kMm2s, {.length = 2, .packet = 1, .packet_id = 2, .packet_type = 1})
          .host(kMm2s, {.address = 2, .length = 3, .packet = 1, .packet_id = 1}),
      5, 0);
  const auto three_words = [&](uint32_t first) {
    Words words;
    for (uint32_t word = first; word < first + 3; ++word)
      words.push_back(machine.partition().read({kMemory, word * kWordBytes}));
    return words;
  };
  EXPECT_THAT(three_words(8), ElementsAre(3, 4, 5));
  EXPECT_THAT(three_words(16), ElementsAre(0x80001002, 1, 2));
}

TEST(Switches, RefuseAPathThatTheyLack) {
  EXPECT_THAT(
      running(Script().reach_host().connect(kMemory, {kSouth, 0}, {kNorth, 1}), exchange(8, 8)),
      rejects("no path from (0,1) slave[south0] to (0,1) master[north1]"));
}

TEST(Cores, TakeTheirParametersFromTileMemoryAndKeepIt) {
  Machine machine(through_core().commands, 1, host_cores(read_binding(core_with(kAdd))));
  Script sequence = Script().write(kCompute, 0x1000, 0x10);
  sequence.host(kS2mm, {.length = 8}).host(kMm2s, {.length = 8}).wait();
  EXPECT_EQ(run(machine, sequence, 8, 8)[7], 0x10101018);
  EXPECT_EQ(run(machine, exchange(4, 4), 4, 4)[0], 0x10101011);
}

TEST(Cores, ThatDoNotFitTheirBindingAreRefused) {
  const auto bound = [](const std::string& text) {
    return running(through_core(), exchange(8, 8), text);
  };
  EXPECT_THAT(bound(""), rejects("has no `core 0 2`"));
  EXPECT_THAT(bound(core_with("call blur")), rejects("'blur', which is not in the library"));
  EXPECT_THAT(bound(core_with("call plusn 0x70400:16 n")), rejects("but that takes 2 and 2"));
  EXPECT_THAT(bound(core_with("call inverse 0x70400:16 0x7FFF8:16 16")), rejects("pass the end"));
  EXPECT_THAT(bound(core_with("call inverse 0x40400:16 0x70800:16 16")), rejects("no memory at"));
  EXPECT_THAT(bound(core_with("call inverse 0x70400:16 0x70800:16 17")), rejects("nbytes is 17"));
  EXPECT_THAT(bound(core_with(kAdd, "release 3 1")), rejects("no lock id 3"));
}

TEST(Deadlocks, SayWhoWaitsOnWhichLock) {
  EXPECT_THAT(running(through_core(), exchange(8, 8), core_with(kAdd, "release 52 1")),
              fails("(0,2) MM2S 0 waits for lock 3 of (0,2) to reach 1 (it holds 0, and nothing "
                    "releases it)"));
  EXPECT_THAT(running(through_core(), exchange(4, 8), core_with(kAdd)),
              testing::AllOf(fails("core (0,2) waits for lock 1 of (0,2) to reach 1 (it holds 0, "
                                   "and (0,2) S2MM 0 releases it)"),
                             fails("(0,0) MM2S 0 has no task left")));
  EXPECT_THAT(running(Script().reach_host(), Script().host(kMm2s, {.length = 8})),
              fails("its route breaks off: (0,1) slave[south0] is not enabled"));
  EXPECT_THAT(running(staging(8), Script().add(Poll{{kMemory, 0}, 1, 1})), fails("stays 0x0"));
}

TEST(Deadlocks, AnArrayThatNeverRestsIsStopped) {
  EXPECT_THAT(running(Script().lock(kCompute, 4, 1).write(kCompute, kCoreControlOffset, 1), {},
                      "core 0 2\nacquire 52 -1\nrelease 52 1"),
              fails("keeps running"));
}

TEST(Deadlocks, WhatKernelsComputeCountsTowardStoppingAnArray) {
  int calls = 0;
  const HostKernel kernel{"count", {{"bytes"}}, {}, [&] {
                            return KernelFunction([&](const KernelCall&) { ++calls; });
                          }};
  const CoreFactory cores =
      host_cores(read_binding("core 0 2\nacquire 48 0\ncall count 0x70000:65536"), {&kernel, 1});
  EXPECT_THAT([&] { Machine(Script().write(kCompute, kCoreControlOffset, 1).commands, 1, cores); },
              fails("keeps running"));
  EXPECT_LE(int64_t{calls} << 16, int64_t{2} << 30);
}

TEST(Simulator, SurvivesAFlippedBitAnywhere) {
  int refused = 0, finished = 0;
  test::for_all_seeds(1000, [&](test::Random& random) {
    Script scripts[] = {random.chance(0.5) ? through_core() : staging(4), exchange(8, 8)};
    CommandList& commands = scripts[random.chance(0.3)].commands;
    Operation& operation =
        commands[random.between(0, static_cast<int>(commands.size()) - 1)].operation;
    const uint32_t bit = 1U << random.between(0, 31);
    if (auto* write = std::get_if<Write>(&operation))
      (random.chance(0.5) ? write->value : write->address.offset) ^= bit;
    if (auto* block = std::get_if<BlockWrite>(&operation))
      block->words[random.between(0, static_cast<int>(block->words.size()) - 1)] ^= bit;
    if (auto* host = std::get_if<WriteHostDescriptor>(&operation))
      host->words[random.between(0, 7)] ^= bit;
    try {
      running(scripts[0], scripts[1], core_with(kAdd))();
      ++finished;
    } catch (const Error&) {
      ++refused;
    }
  });
  EXPECT_GT(std::min(refused, finished), 100);
}

TEST(Simulator, RunsBothEncodingsAndStartsAnewAfterAFailure) {
  const auto device =
      make_simulator(through_core().commands, 1, host_cores(read_binding(core_with(kAdd))));
  const auto in = device->allocate(16), out = device->allocate(32);
  const std::vector<DeviceBuffer*> buffers{in.get(), out.get()};
  Script adding = Script().write(kCompute, 0x1000, 7);
  adding.host(kS2mm, {.length = 4}).host(kMm2s, {.length = 4}).wait();

  device->call(encode_transaction({{}, adding.commands}), buffers);
  EXPECT_EQ(out->bytes()[15], 7);
  EXPECT_THAT([&] { device->call(encode_seq(exchange(4, 8).commands), buffers); },
              fails("deadlock"));
  device->call(encode_seq(exchange(4, 4).commands), buffers);
  EXPECT_EQ(out->bytes()[15], 0);

  const Words strix =
      encode_transaction({{.generation = TransactionHeader::kStrix}, adding.commands});
  EXPECT_THAT([&] { device->call(strix, buffers); }, rejects("another generation"));
}

}  // namespace
}  // namespace npuforge::xdna
