#include "compiler/compiler.h"

#include "compiler/memory_planner.h"
#include "compiler/placement.h"
#include "graphs/graph_builder.h"
#include "support/testing.h"

namespace npuforge::compiler {
namespace {

using testing::ElementsAre;

TEST(MemoryPlanner, BlocksThatLiveTogetherNeverOverlap) {
  test::for_all_seeds(300, [](test::Random& random) {
    std::vector<Lifetime> blocks(random.chance(0.05) ? 1000 : random.between(1, 40));
    for (Lifetime& block : blocks) {
      block.size = random.between(1, 5000);
      block.use_at(random.between(0, 30));
      block.use_at(block.first + random.between(0, 8));
    }
    const auto [offsets, size] = plan_memory(blocks, Nesting(blocks.size()));
    for (size_t a = 0; a < blocks.size(); ++a) {
      EXPECT_EQ(offsets[a] % kTensorAlignment, 0U);
      EXPECT_LE(offsets[a] + blocks[a].size, size);
      for (size_t b = 0; b < a; ++b) {
        EXPECT_TRUE(blocks[a].last < blocks[b].first || blocks[b].last < blocks[a].first ||
                    offsets[a] + blocks[a].size <= offsets[b] ||
                    offsets[b] + blocks[b].size <= offsets[a]);
      }
    }
  });
}

TEST(MemoryPlanner, PlacesAreReusedHoweverManyBlocksStayAlive) {
  constexpr size_t kLasting = 2000;
  std::vector<Lifetime> blocks(kLasting, {.size = 64, .first = 0, .last = kLasting});
  for (size_t moment = 0; moment < kLasting; ++moment) blocks.push_back({640, moment, moment + 1});
  EXPECT_EQ(plan_memory(blocks, Nesting(blocks.size())).size, kLasting * 64 + size_t{2} * 640);
}

TEST(MemoryPlanner, AnOwnerLivesAndGrowsWithWhatLiesInIt) {
  // Only the innermost of blocks 0 to 3 is used, and block 4 at the same moment.
  const std::vector<Lifetime> blocks{{10, 5, 5}, {}, {}, {}, {64, 5, 5}};
  Nesting nesting(blocks.size());
  for (size_t block = 0; block < 3; ++block) nesting.put(block, {block + 1, 100});
  const auto [offsets, size] = plan_memory(blocks, nesting);
  EXPECT_THAT(offsets, ElementsAre(300, 200, 100, 0, 320));
  EXPECT_EQ(size, 384U);
}

ir::Graph chain_of(int layers) {
  test::Random random(1);
  test::GraphBuilder builder(random);
  ir::TensorId last = builder.input({1, 4, 4, 8});
  for (int layer = 0; layer < layers; ++layer) last = builder.convolution(last, {});
  return builder.finish({last});
}

TEST(Compiler, AChainNeedsItsInputAndTwoMoreTensors) {
  EXPECT_EQ(compile(chain_of(10), "cpu", nullptr).buffers.at(0).size, 3U * 128);
  EXPECT_EQ(compile(chain_of(10), "cpu", nullptr, {.keep_tensors = true}).buffers.at(0).size,
            11U * 128);
}

TEST(Placement, OnlyWhatIsNeededLaterLeavesAPartition) {
  test::Random random(1);
  test::GraphBuilder builder(random);
  const ir::TensorId image = builder.input({1, 4, 4, 8});
  const ir::TensorId skip = builder.convolution(image, {});
  const ir::TensorId inner = builder.convolution(builder.convolution(skip, {}), {});
  const ir::TensorId pooled = builder.apply(ir::AveragePool2d{}, inner);
  const ir::TensorId sum = builder.add(pooled, skip);
  std::vector<runtime::SourceOperator> placement(5, {.on_npu = true});
  placement[3].on_npu = false;

  const std::vector<Partition> partitions =
      find_partitions(builder.finish({sum}), placement, false);
  ASSERT_EQ(partitions.size(), 2U);
  EXPECT_THAT(partitions[0].operators, ElementsAre(0, 1, 2));
  EXPECT_THAT(partitions[0].inputs, ElementsAre(image));
  EXPECT_THAT(partitions[0].outputs, ElementsAre(skip, inner));
  EXPECT_THAT(partitions[1].inputs, ElementsAre(pooled, skip));
  EXPECT_THAT(partitions[1].outputs, ElementsAre(sum));
}

}  // namespace
}  // namespace npuforge::compiler
