#include <cmath>

#include "float_graph.h"
#include "support/testing.h"

namespace npuforge::test {
namespace {

using enum ir::Function;
using ir::TensorId;

int random_channels(Random& random) {
  return random.one_of({1, 3, 8, 16, 32, random.between(1, 40), random.between(1, 100)});
}

ir::Shape random_image(Random& random) {
  return {random.one_of({1, 1, 2, 3}), random.between(1, 14), random.between(1, 14),
          random_channels(random)};
}

void check(FloatGraph& graph, TensorId output, double roundings) {
  const runtime::Program program = graph.compile({output});
  expect_all_on_npu(program);
  graph.expect_like_reference(program, roundings);
}

TEST(RockchipFloat, RandomConvolutionsRoundOnce) {
  for_all_seeds(300, [](Random& random) {
    const ir::Shape shape = random_image(random);
    LayerSpec spec{.depthwise = random.chance(0.3)};
    spec.outputs =
        spec.depthwise ? (shape[3] < 20 ? random.between(1, 3) : 1) : random_channels(random);
    for (size_t axis = 0; axis < 2; ++axis) {
      spec.kernel[axis] = random.one_of({1, 1, 2, 3, 3, 5, 7});
      spec.stride[axis] = random.one_of({1, 1, 1, 2, 3});
      spec.dilation[axis] = random.one_of({1, 1, 1, 2});
    }
    spec.same = random.chance(0.7) || std::min(shape[1], shape[2]) < 13;
    spec.activation = random.one_of<tflite::RealRange>({{}, {.min = 0}, {0, 0.75}, {-0.5, 1}});
    FloatGraph graph(random);
    check(graph, graph.convolution(graph.input(shape), spec), 1);
  });
}

/// One operator whose slope is at most 1.5, with operands of at most 1.
TensorId apply_any(FloatGraph& graph, TensorId values, Random& random) {
  const ir::Shape shape = graph.shape_of(values);
  ir::Shape thinner = shape;
  for (int32_t& size : thinner) size = random.chance(0.5) ? 1 : size;
  const auto constant = [&] {
    return graph.constant(random.one_of<ir::Shape>({{1}, {shape.back()}, thinner, shape}));
  };
  const auto operands = [&]() -> std::vector<TensorId> {
    const TensorId other = random.chance(0.5) ? constant() : graph.input(shape);
    return random.chance(0.5) ? std::vector{values, other} : std::vector{other, values};
  };
  switch (random.between(0, 8)) {
    case 0:
      return graph.apply(ir::Add{}, operands());
    case 1:
    case 2:
      return graph.apply(random.one_of({kSubtract, kMultiply, kMaximum, kMinimum}), operands());
    case 3:
      return graph.apply(kMultiply, {graph.input(thinner), values});
    case 4:
      return graph.apply(kClamp, {values, graph.scalar(random.one_of({0.0F, -0.3F, -3.4e38F})),
                                  graph.scalar(random.one_of({0.7F, INFINITY}))});
    case 5:
      return graph.apply(kLeakyRelu, {values, graph.constant({random.one_of({1, shape.back()})})});
    case 6:
      return random.chance(0.5) ? graph.apply(kDivide, {values, graph.scalar(3)})
                                : graph.apply(kNegate, {values, graph.scalar(0), graph.scalar(0)});
    default:
      return graph.apply(random.one_of({kHardSwish, kLogistic, kSwish, kGelu, kGeluByTanh}),
                         {values});
  }
}

TEST(RockchipFloat, RandomElementwiseOperatorsBehindALayer) {
  for_all_seeds(400, [](Random& random) {
    FloatGraph graph(random);
    const bool depthwise = random.chance(0.3);
    TensorId values = graph.convolution(graph.input(random_image(random)),
                                        {.outputs = depthwise ? 1 : random_channels(random),
                                         .kernel = {random.one_of({1, 3}), 1},
                                         .depthwise = depthwise});
    std::vector<TensorId> outputs;
    double roundings = 1;
    for (int count = random.between(1, 4); count > 0; --count) {
      if (random.chance(0.2)) outputs.push_back(values);
      values = apply_any(graph, values, random);
      // A gate rounds its input, its factor and its result.
      roundings += 3;
    }
    outputs.push_back(values);
    const runtime::Program program = graph.compile(outputs);
    expect_all_on_npu(program);
    EXPECT_EQ(count_submits(program), 1);
    graph.expect_like_reference(program, roundings);
  });
}

TEST(RockchipFloat, TablesHoldFarIntoTheirTails) {
  for (const ir::Function function : {kLogistic, kSwish, kGelu, kGeluByTanh}) {
    for (const float start : {-24.0F, -6.0F, -2.0F, 0.0F, 2.0F, 16.0F}) {
      Random random(0);
      FloatGraph graph(random);
      std::vector<float> values;
      for (int i = 0; i < 256; ++i) values.push_back(start + static_cast<float>(i) / 64);
      // The first stage of a run of layers has to multiply-add.
      const TensorId same =
          graph.product(graph.input_of({1, 256, 1}, values), graph.constant_of({1, 1, 1}, {1}));
      check(graph, graph.apply(function, {same}), 2);
    }
  }
}

TEST(RockchipFloat, BiasResidualAndReluShareTheConvolutionsTask) {
  Random random(1);
  FloatGraph graph(random);
  const TensorId image = graph.input({1, 9, 9, 24});
  const TensorId sum =
      graph.apply(ir::Add{}, {image, graph.convolution(image, {.outputs = 24, .kernel = {3, 3}})});
  const runtime::Program program =
      graph.compile({graph.apply(kClamp, {sum, graph.scalar(0), graph.scalar(INFINITY)})}, {});
  EXPECT_EQ(count_tasks(program), 1);
  graph.expect_like_reference(program, 1);
}

TEST(RockchipFloat, RandomAverages) {
  for_all_seeds(80, [](Random& random) {
    FloatGraph graph(random);
    const ir::Shape shape{random.between(1, 2), random.between(3, 70), random.between(3, 70),
                          random.between(1, 40)};
    // Far from zero, so that a wrong divisor shows.
    const TensorId image = graph.convolution(
        graph.input(shape), {.outputs = 1, .depthwise = true, .activation = {0.5, 1}});
    ir::Pool2d pool{true, {shape[1], shape[2]}};
    if (random.chance(0.7)) {
      pool.size = {2, 3};
      pool.sliding = sliding_over(shape, {.kernel = pool.size,
                                          .stride = {random.between(1, 2), random.between(1, 3)},
                                          .same = random.chance(0.5)});
    }
    // The layer, up to three partial means, and the last factor.
    check(graph,
          random.chance(0.5) ? graph.apply(ir::Mean{{1, 2}, random.chance(0.5)}, {image})
                             : graph.apply(pool, {image, graph.scalar(0), graph.scalar(0)}),
          5);
  });
}

TEST(RockchipFloat, MeansOfRowsOrColumns) {
  for_all_seeds(10, [](Random& random) {
    FloatGraph graph(random);
    const TensorId image =
        graph.convolution(graph.input(random_image(random)), {.activation = {0, 1}});
    check(graph, graph.apply(ir::Mean{{random.between(1, 2)}, random.chance(0.5)}, {image}), 3);
  });
}

TEST(RockchipFloat, RandomTransposedConvolutionsRoundOnce) {
  for_all_seeds(100, [](Random& random) {
    FloatGraph graph(random);
    const ir::Shape shape = random_image(random);
    ir::Shape weights{random_channels(random), 0, 0, shape[3]};
    ir::Convolution layer{ir::Convolution::Form::kTransposed, {}, {1, 1}};
    for (const size_t axis : {1, 2}) {
      const int taps = weights[axis] = random.between(1, 5);
      layer.stride.push_back(random.between(1, 4));
      layer.pad_before.push_back(random.between(-(taps - 1) / 2, 1));
      layer.pad_after.push_back(random.between(-(taps - 1) / 2, 3));
    }
    if (random.chance(0.5)) layer.min = 0;
    const TensorId zero = graph.scalar(0);
    check(graph,
          graph.apply(layer, {graph.input(shape), graph.constant(weights, 0.25),
                              graph.constant({weights[0]}), zero, zero}),
          1);
  });
}

TensorId move_any(FloatGraph& graph, TensorId image, Random& random) {
  ir::Shape shape = graph.shape_of(image);
  const int axis = random.between(1, 3);
  ir::Shape amounts(4, 0);
  amounts[axis] = random.between(0, shape[axis] - 1);
  switch (random.between(0, 4)) {
    case 0:
      shape[axis] = random_channels(random);
      return graph.apply(ir::Concatenate{axis}, {image, graph.input(shape), image});
    case 1:
      shape[axis] = random.between(1, shape[axis] - amounts[axis]);
      return graph.apply(ir::Slice{amounts, shape}, {image});
    case 2:
      return graph.apply(ir::Pad{amounts, {0, 1, random.between(0, 2), 0}},
                         {image, graph.scalar(0)});
    case 3:
      return graph.apply(
          ir::Pool2d{false, {3, 5}, sliding_over(shape, {.kernel = {3, 5}, .stride = {2, 1}})},
          {image});
    default:
      return graph.apply(ir::Interpolate{.size = {2 * shape[1], 2 * shape[2]}}, {image});
  }
}

TEST(RockchipFloat, RandomMovesBetweenLayers) {
  for_all_seeds(200, [](Random& random) {
    FloatGraph graph(random);
    TensorId image =
        graph.convolution(graph.input(random_image(random)), {.outputs = random_channels(random)});
    for (int count = random.between(1, 2); count > 0; --count)
      image = move_any(graph, image, random);
    std::vector outputs{graph.convolution(image, {.kernel = {random.one_of({1, 3}), 1}})};
    if (random.chance(0.5)) outputs.push_back(image);
    const runtime::Program program = graph.compile(outputs);
    expect_all_on_npu(program);
    // The second layer's sums carry the first one's roundings.
    graph.expect_like_reference(program, 3);
  });
}

TEST(RockchipFloat, LongSumsAreSplit) {
  for (const auto& [channels, side, parts] : {std::array{40000, 1, 3}, {2000, 3, 2}, {515, 7, 2}}) {
    Random random(channels);
    FloatGraph graph(random);
    const TensorId sums =
        graph.convolution(graph.input({2, side, 2, channels}),
                          {.outputs = 20, .kernel = {side, side}, .activation = {.min = 0}});
    check(graph, sums, parts);
  }
}

TEST(RockchipFloat, ManyRowsAreTiled) {
  for (const ir::Shape& shape : {ir::Shape{20000, 40}, {2, 9000, 8}, {700, 1100}}) {
    Random random(shape[0]);
    FloatGraph graph(random);
    const TensorId sums = graph.fully_connected(graph.input(shape), 9);
    const runtime::Program program = graph.compile({graph.apply(kGelu, {sums})}, {.cores = 2});
    expect_all_on_npu(program);
    graph.expect_like_reference(program, 4);
  }
}

TEST(RockchipFloat, PatchesBeyondTheLargestStride) {
  Random random(2);
  FloatGraph graph(random);
  check(graph,
        graph.convolution(graph.input({2, 32, 42, 3}),
                          {.outputs = 24, .kernel = {16, 14}, .stride = {16, 14}}),
        1);
}

}  // namespace
}  // namespace npuforge::test
