// The plan that is read back from a program must be one that could work.
#include "api/compare/memory_use.h"

#include "graphs/graph_builder.h"
#include "support/testing.h"

namespace npuforge::api {
namespace {

/// Strides, padding and skipped layers give every kind of job, and a reversal splits the NPU's
/// work.
ir::Graph random_network(test::Random& random) {
  test::GraphBuilder builder(random, random.one_of({ElementType::kUint8, ElementType::kInt8}));
  ir::TensorId image = builder.input({1, random.between(8, 24), random.between(8, 24), 4});
  for (int block = 0; block < 3; ++block) {
    const int stride = random.between(1, 2);
    image = builder.convolution(image, {.kernel = {3, 3}, .stride = {stride, stride}});
    image = builder.add(image, builder.convolution(image, {}));
    if (random.chance(0.5)) image = builder.apply(ir::Pad{{0, 1, 2, 0}, {0, 1, 0, 2}}, image);
    if (random.chance(0.3)) image = builder.apply(ir::Reverse{1}, image);
    if (random.chance(0.3))
      image = builder.apply(ir::Pool2d{false, {3, 3}, {.pad_before = {1, 1}, .pad_after = {1, 1}}},
                            image);
  }
  return builder.finish({image});
}

TEST(MemoryUse, BlocksFillTheirArenaAndNeverCollide) {
  test::for_all_seeds(30, [](test::Random& random) {
    const Model model("", std::make_shared<ir::Graph>(random_network(random)));
    const Program program = model.compile({.target = "a311d"});
    Comparison comparison;
    trace_memory(program.data(), comparison);

    ASSERT_EQ(comparison.arenas.size(), 2);
    for (const MemoryArena& arena : comparison.arenas) {
      uint64_t end = 0;
      for (const MemoryBlock& block : arena.blocks) {
        end = std::max(end, block.offset + block.bytes);
        // The compiler writes nothing that it does not read.
        EXPECT_TRUE(block.first < block.last || block.last + 1 == comparison.moments.size());
        for (const MemoryBlock& other : arena.blocks) {
          EXPECT_TRUE(&other == &block || block.last < other.first || other.last < block.first ||
                      block.offset + block.bytes <= other.offset ||
                      other.offset + other.bytes <= block.offset);
        }
      }
      EXPECT_LE(end, arena.bytes);
      EXPECT_GT(end + 64, arena.bytes) << "only alignment may be left over";
    }

    const ir::Graph& graph = model.graph();
    for (size_t layer = 0; layer < graph.operators.size(); ++layer) {
      const uint64_t bytes = graph.tensors[graph.operators[layer].outputs[0]].bytes();
      const auto holds_it = [&](const MemoryArena& arena) {
        return arena.on_device == program.data().operators[layer].on_npu &&
               std::ranges::any_of(arena.blocks, [&](const MemoryBlock& block) {
                 return block.layer == layer && block.bytes == bytes;
               });
      };
      EXPECT_TRUE(std::ranges::any_of(comparison.arenas, holds_it)) << "layer " << layer;
    }
  });
}

}  // namespace
}  // namespace npuforge::api
