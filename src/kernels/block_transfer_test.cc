#include "kernels/block_transfer.h"

#include "base/arithmetic.h"
#include "kernels/testing/cases.h"
#include "support/testing.h"

namespace npuforge::kernels {
namespace {

using test::Random;

BlockTransfer random_transfer(Random& random) {
  const bool converts = random.chance(0.5);
  const int32_t bytes = converts ? 2 : random.one_of({1, 2, 4, 8});
  BlockedLayout layout{random.between(1, 3), random.between(1, 70), random.between(1, 4),
                       random.between(1, 150)};
  layout.block_channels = random.one_of({16 / bytes, 16 / bytes, 32, layout.channels});
  const auto gap = [&] { return random.one_of({0, 0, 3}) * bytes; };
  layout.row_bytes = layout.columns * layout.block_channels * bytes + gap();
  layout.block_bytes = layout.rows * layout.row_bytes + gap();
  layout.image_bytes =
      base::ceil_div(layout.channels, layout.block_channels) * layout.block_bytes + gap();
  return {layout,
          random.chance(0.7) ? DenseOrder::kChannelsLast : DenseOrder::kChannelsFirst,
          random.chance(0.5),
          static_cast<size_t>(converts ? 4 : bytes),
          static_cast<size_t>(bytes),
          static_cast<uint8_t>(converts ? 0 : random.between(0, 255))};
}

TEST(BlockTransfer, MatchesItsTwin) {
  test::for_all_seeds(150, [](Random& random) {
    const BlockTransfer transfer = random_transfer(random);
    const size_t dense = transfer.layout.elements() * transfer.dense_bytes;
    const size_t blocked = transfer.layout.bytes();
    std::vector<uint8_t> bytes = random.bytes(transfer.to_blocks ? dense : blocked);
    // With this bit of each exponent cleared there is no NaN.
    for (size_t i = 1; transfer.converts() && i < bytes.size(); i += 2) bytes[i] &= 0xDF;
    const GuardedBytes input(bytes, random.chance(0.5));
    expect_same_as_twin(
        random, {}, transfer.to_blocks ? blocked : dense,
        [&](const Inputs&, uint8_t* output) { transfer_blocks(transfer, input.data(), output); },
        [&](Workspace& workspace, InstructionSet set) -> kernels::Run {
          const std::shared_ptr kernel = make_kernel(transfer, workspace, set);
          return [&, kernel](const Inputs&, uint8_t* output) { kernel->run(input.data(), output); };
        });
  });
}

TEST(BlockTransfer, NarrowsFloatsIntoPaddedBlocks) {
  const std::vector<float> dense{1, -2, 0.5, 65504, 1e5, 0};
  std::vector<uint8_t> blocked(16, 0xAA);
  transfer_blocks({{1, 3, 1, 2, 2, 8, 8, 16}, DenseOrder::kChannelsLast, true, 4, 2},
                  base::bytes_of(dense).data(), blocked.data());
  EXPECT_THAT(base::values_of<uint16_t>(blocked),
              testing::ElementsAre(0x3C00, 0xC000, 0x7BFF, 0x7C00, 0x3800, 0, 0, 0));
}

}  // namespace
}  // namespace npuforge::kernels
