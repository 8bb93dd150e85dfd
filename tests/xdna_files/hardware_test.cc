#include "base/bytes.h"
#include "support/random.h"
#include "support/testing.h"
#include "targets/xdna/hw/commands.h"
#include "targets/xdna/hw/registers.h"
#include "targets/xdna/hw/stream_switch.h"

namespace npuforge::xdna {
namespace {

using enum TileKind;
using test::rejects;

constexpr TileKind kKinds[] = {kShim, kMemory, kCompute};

TEST(Descriptor, PacksAsAmdsToolsDo) {
  // The output's descriptor in color_threshold_v1_720p.seq.
  EXPECT_EQ(pack(kShim, {.length = 1280 * 720, .valid = 1, .burst = 2}),
            (DescriptorWords{0xE1000, 0, 0, 0, 0x80000000, 0, 0, 0x02000000}));
}

TEST(Descriptor, AShimsAddressSpansTwoWords) {
  const DescriptorWords words = pack(kShim, {.address = 0x1234'89ABCDEC / kWordBytes});
  EXPECT_EQ(words[1], 0x89ABCDECU);
  EXPECT_EQ(words[2], 0x1234U);
}

TEST(Descriptor, UnpacksWhatItPacks) {
  test::for_all_seeds(200, [](test::Random& random) {
    const auto words = base::values_of<uint32_t>(random.bytes(sizeof(DescriptorWords)));
    for (const TileKind kind : kKinds) {
      const Descriptor descriptor = unpack_descriptor(kind, words);
      const DescriptorWords packed = pack(kind, descriptor);
      EXPECT_EQ(unpack_descriptor(kind, packed), descriptor);
      for (size_t i = 0; i < packed.size(); ++i) EXPECT_EQ(packed[i] & ~words[i], 0U);
    }
  });
}

TEST(Descriptor, NamesAMemberThatDoesNotFit) {
  EXPECT_THAT([] { pack(kCompute, {.length = 1 << 14}); },
              rejects("length is 16384, but a compute tile's descriptor holds 0 to 16383"));
  EXPECT_THAT([] { pack(kMemory, {.step = {0, 1, 1, 1}}); }, rejects("step0 is 0"));
  EXPECT_THAT([] { pack(kShim, {.acquire_value = -65}); }, rejects("holds -64 to 63"));
  EXPECT_THAT([] { pack(kShim, {.pad_before = {1}}); }, rejects("has no pad_before0"));
}

TEST(StreamSwitch, PortsFillTheirRegisters) {
  for (const TileKind kind : kKinds) {
    for (const Side side : {Side::kMaster, Side::kSlave}) {
      const int count =
          (side == Side::kMaster ? layout_of(kind).masters : layout_of(kind).slaves).count;
      for (int index = 0; index < count; ++index)
        EXPECT_EQ(port_index(kind, side, port_at(kind, side, index).value()), index);
      EXPECT_EQ(port_at(kind, side, count), std::nullopt);
    }
  }
  EXPECT_EQ(dma_port_index(kShim, Direction::kMm2s, 1), 9);
  EXPECT_EQ(dma_port_index(kShim, Direction::kS2mm, 0), 4);
}

TEST(StreamSwitch, AMemoryTileKeepsTheNumberOfWhatPassesThrough) {
  EXPECT_TRUE(can_connect(kMemory, {PortKind::kSouth, 2}, {PortKind::kNorth, 2}));
  EXPECT_FALSE(can_connect(kMemory, {PortKind::kSouth, 2}, {PortKind::kNorth, 3}));
  EXPECT_TRUE(can_connect(kCompute, {PortKind::kSouth, 2}, {PortKind::kNorth, 3}));
  EXPECT_FALSE(can_connect(kCompute, {PortKind::kDma, 0}, {PortKind::kDma, 1}));
}

TEST(Disassembly, NamesRegistersAndFields) {
  const std::pair<Operation, const char*> cases[] = {
      {Write{{{0, 0}, 0x1D204}, 0x80030001},
       "write  (0,0) s2mm[0].queue = 0x80030001  first_bd=1 repeats=4 token=1"},
      {Write{{{0, 1}, 0xB002C}, 0x80000001},
       "write  (0,1) master[north0] = 0x80000001  enable=1 slave=dma1"},
      {Write{{{0, 2}, 0x1F010}, 0x102}, "write  (0,2) lock[1] = 0x102  value=2 unknown_bits=0x100"},
      {MaskedWrite{{{1, 5}, 0x32000}, 1, 1}, "write  (1,5) core.control = 0x1 under 0x1  enable=1"},
      {Write{{{0, 2}, 0x70000}, 7}, "write  (0,2) unknown[0x70000] = 0x7"},
      {BlockWrite{{{0, 1}, 0x40}, std::vector<uint32_t>(1000, 7)},
       "block  (0,1) data[0x40] = 00000007, 1000 times"},
      {BlockWrite{{{0, 2}, 0x1D020}, {0x400280, 0, 0, 0, 0, 0x02001FE0}},
       "block  (0,2) bd[1]  length=640 address=0x100 acquire_enable=1 acquire_value=-1 valid=1"}};
  for (const auto& [operation, text] : cases) EXPECT_EQ(to_string(operation), text);
}

}  // namespace
}  // namespace npuforge::xdna
