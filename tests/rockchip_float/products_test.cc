#include <cmath>

#include "float_graph.h"
#include "support/testing.h"

namespace npuforge::test {
namespace {

using ir::TensorId;

int random_side(Random& random) { return random.one_of({1, 16, 32, 64, random.between(1, 70)}); }

/// From the host, a constant, or left on the device by a layer that changes no value.
TensorId random_operand(FloatGraph& graph, const ir::Shape& shape, Random& random) {
  if (random.chance(0.15)) return graph.constant(shape);
  const TensorId input = graph.input(shape);
  if (random.chance(0.4)) return input;
  const TensorId image = graph.apply(ir::Reshape{{1, shape[0], shape[1], shape[2]}}, {input});
  const TensorId ones = graph.constant_of({1, 1, shape[2], 1}, std::vector<float>(shape[2], 1));
  const TensorId zero = graph.scalar(0);
  const TensorId same = graph.apply(
      ir::Convolution{ir::Convolution::Form::kDepthwise, {1, 1}, {1, 1}, {0, 0}, {0, 0}},
      {image, ones, zero, zero, zero});
  return graph.apply(ir::Reshape{shape}, {same});
}

TEST(RockchipFloat, RandomProductsRoundOnce) {
  for_all_seeds(200, [](Random& random) {
    FloatGraph graph(random);
    const int batches = random.between(1, 3);
    const int depth = random_side(random);
    const TensorId left = random_operand(graph, {batches, random_side(random), depth}, random);
    const TensorId right = random_operand(graph, {batches, depth, random_side(random)}, random);
    const runtime::Program program = graph.compile({graph.product(left, right)});
    expect_all_on_npu(program);
    graph.expect_like_reference(program, 1);
  });
}

TensorId random_mask(FloatGraph& graph, ir::Shape shape, float lowest, Random& random) {
  for (int32_t& size : shape) size = random.chance(0.5) ? 1 : size;
  std::vector<float> values(ir::element_count(shape));
  for (float& value : values) value = random.one_of({0.0F, 0.5F, lowest});
  return random.chance(0.5) ? graph.input_of(shape, values) : graph.constant_of(shape, values);
}

TEST(RockchipFloat, RandomAttention) {
  for_all_seeds(200, [](Random& random) {
    FloatGraph graph(random);
    const int batches = random.one_of({1, 1, 2});
    const int heads = random.between(1, 4);
    const int rows = random_side(random);
    const int tokens = random_side(random);
    const int depth = random.one_of({5, 8, 16, 32, 32, 48, 64});
    std::vector<TensorId> inputs{
        random_operand(graph, {batches, rows, heads * depth}, random),
        random_operand(graph, {batches, tokens, heads * depth}, random),
        random_operand(graph, {batches, tokens, heads * random.one_of({depth, depth, 24})},
                       random)};
    const ir::Attention attention{heads, random.one_of({1.0F, 0.75F, 0.125F}), random.chance(0.3)};
    if (random.chance(0.6)) {
      inputs.push_back(random_mask(graph, {batches, heads, rows, tokens},
                                   attention.ignore_nan ? -INFINITY : -3.4e38F, random));
    }
    const runtime::Program program = graph.compile({graph.apply(attention, inputs)});
    expect_all_on_npu(program);
    // The weights, and the result.
    graph.expect_like_reference(program, 2);
  });
}

TEST(RockchipFloat, ScoresMayPassTheRangeOfFloat16) {
  Random random(0);
  FloatGraph graph(random);
  const ir::Shape shape{1, 20, 64};
  const TensorId output = graph.apply(
      ir::Attention{2}, {graph.input(shape, 512), graph.input(shape, 512), graph.input(shape)});
  graph.expect_like_reference(graph.compile({output}), 2);
}

TEST(RockchipFloat, AttentionWithItsProjectionsTakesThreeSubmits) {
  Random random(0);
  FloatGraph graph(random);
  const TensorId tokens = graph.input({1, 50, 128});
  const auto project = [&](TensorId values) { return graph.fully_connected(values, 128); };
  const TensorId mixed =
      graph.apply(ir::Attention{2, 0.125}, {project(tokens), project(tokens), project(tokens)});
  const runtime::Program program =
      graph.compile({graph.apply(ir::Add{}, {project(mixed), tokens})}, {});
  EXPECT_EQ(count_submits(program), 3);
  // Four projections, and two products for each head.
  EXPECT_EQ(count_tasks(program), 8);
  graph.expect_like_reference(program, 6);
}

}  // namespace
}  // namespace npuforge::test
