// Compiled layers, simulated, against the reference.
#include "networks.h"
#include "rig.h"
#include "targets/vivante/hw/nn_descriptor.h"

namespace npuforge::vivante {
namespace {

using test::GraphBuilder;
using test::LayerSpec;
using test::Random;

TEST(Compiler, RandomLayersAreWithinOneStep) {
  test::for_all_seeds(900, [](Random& random) {
    GraphBuilder builder(random, random_type(random));
    const ir::Shape image = random_image(random);
    const ir::TensorId input = builder.input(image);
    const ir::Graph graph =
        builder.finish({builder.convolution(input, random_layer(random, image))});
    const Chip& chip = random_chip(random);
    expect_runs_on_npu(graph, random, chip);
    expect_proven_jobs(compile(graph, {}, chip), chip);
  });
}

/// Reads earlier tensors at random, so that they come to be needed in both layouts and by several
/// additions, and on both sides of a CPU fallback.
ir::TensorId random_operator(GraphBuilder& builder, Random& random,
                             const std::vector<ir::TensorId>& made) {
  const auto pick = [&](const std::vector<ir::TensorId>& ids) {
    return ids[random.between(0, std::ssize(ids) - 1)];
  };
  const ir::TensorId input = random.chance(0.6) ? made.back() : pick(made);
  const ir::Shape shape = builder[input].shape;
  const auto amounts = [&](int rows, int channels) {
    return std::vector{0, random.between(0, rows), random.between(0, 2),
                       random.between(0, channels)};
  };
  switch (random.between(0, 7)) {
    case 0:
    case 1: {
      std::vector<ir::TensorId> partners = made;
      std::erase_if(partners, [&](ir::TensorId id) { return builder[id].shape != shape; });
      return builder.add(input, pick(partners),
                         random.chance(0.3) ? test::kRelu : tflite::RealRange{});
    }
    case 2:
      return builder.convolution(input, {.outputs = 1, .kernel = {3, 3}, .depthwise = true});
    case 3: {
      const int rows = random.one_of({0, 2, 5});
      const int channels = random.one_of({0, 2, 5});
      return builder.apply(ir::Pad{amounts(rows, channels), amounts(rows, channels)}, input);
    }
    case 4:
      return builder.apply(
          ir::Reshape{random.chance(0.5) ? ir::Shape{1, shape[2], shape[1], shape[3]}
                                         : ir::Shape{1, shape[3], shape[2], shape[1]}},
          input);
    case 5:
      return builder.apply(ir::AveragePool2d{}, input);
    default: {
      LayerSpec spec = random_layer(random, shape);
      spec.outputs = spec.depthwise ? 1 : random.between(1, 12);
      return builder.convolution(input, spec);
    }
  }
}

TEST(Compiler, RandomNetworksAreWithinOneStepLayerByLayer) {
  test::for_all_seeds(450, [](Random& random) {
    GraphBuilder builder(random, random_type(random));
    std::vector made{
        builder.input({1, random.between(1, 12), random.between(1, 12), random.between(1, 9)})};
    std::vector<ir::TensorId> outputs;
    for (int left = random.between(2, 12); left > 0; --left) {
      made.push_back(random_operator(builder, random, made));
      if (left == 1 || random.chance(0.3)) outputs.push_back(made.back());
    }
    const ir::Graph graph = builder.finish(outputs);
    const Chip& chip = random_chip(random);
    expect_within_bounds(graph, test::random_inputs(graph, random), chip);
  });
}

TEST(Compiler, FullyConnectedLayersOfAnySizeAndBatch) {
  test::for_all_seeds(150, [](Random& random) {
    GraphBuilder builder(random, random_type(random));
    const int inputs = random.between(1, random.one_of({2, 50, 3000}));
    const ir::TensorId values = builder.input({random.one_of({1, 1, 2, 7}), inputs});
    const ir::Graph graph =
        builder.finish({builder.fully_connected(values, inputs, random.between(1, 70))});
    expect_runs_on_npu(graph, random, random_chip(random));
  });
}

TEST(Compiler, AdditionsOfAnyShape) {
  test::for_all_seeds(150, [](Random& random) {
    GraphBuilder builder(random, random_type(random));
    const ir::Shape shape = random.chance(0.03) ? ir::Shape{1, 257, 257, 4} : random_image(random);
    const ir::TensorId first = builder.input(shape);
    const ir::TensorId second = builder.input(shape);
    const ir::Graph graph = builder.finish(
        {builder.add(first, second, random.chance(0.5) ? test::kRelu : tflite::RealRange{})});
    expect_runs_on_npu(graph, random, random_chip(random));
  });
}

TEST(Compiler, AnAdditionWithAFineOutputGetsTheNearestRatioOfWeights) {
  Random random(1);
  GraphBuilder builder(random);
  const ir::TensorId first = builder.input({1, 64, 64, 16});
  const ir::TensorId second = builder.input({1, 64, 64, 16});
  builder[first].quantization = {{1.0F}, {0}};
  builder[second].quantization = {{0.5F}, {255}};  // 127.5 / 255, but exactly 127 / 254
  const ir::Tensor output{.type = ElementType::kUint8, .quantization = {{0.1F}, {128}}};
  expect_runs_on_npu(builder.finish({builder.append(ir::Add{}, {first, second}, output)}), random);
}

TEST(Compiler, LayersThatMesaGetsWrong) {
  struct Case {
    const char* situation;
    ir::Shape image;
    LayerSpec layer;
    ElementType type = ElementType::kUint8;
  };
  const auto depthwise = [](int size) {
    return LayerSpec{1, {size, size}, {2, 2}, {1, 1}, true, true};
  };
  // Additions, with RELU, in int8 and of many channels, and fully connected layers are tested
  // above.
  const std::vector<Case> cases{
      {"channels not a multiple of 8", {1, 6, 6, 5}, {21, {3, 3}}},
      {"int8 weights", {1, 8, 8, 8}, {16, {3, 3}}, ElementType::kInt8},
      {"5x5 on one channel", {1, 8, 8, 1}, {32, {5, 5}}},
      {"depthwise 5x5, stride 2, on 5x5", {1, 5, 5, 32}, depthwise(5)},
      {"depthwise stride 2, odd size", {1, 9, 9, 8}, depthwise(3)},
      {"depthwise stride 2, 6 rows", {1, 6, 6, 8}, depthwise(3)},
      {"depthwise stride 2, 7 rows", {1, 7, 7, 8}, depthwise(3)},
      {"depthwise, fewer channels than cores", {1, 8, 8, 3}, depthwise(3)},
      {"7x7", {1, 12, 12, 3}, {8, {7, 7}}},
      {"7x7, stride 2", {1, 32, 32, 3}, {8, {7, 7}, {2, 2}}},
      {"stride 3", {1, 13, 11, 4}, {8, {3, 3}, {3, 3}}},
      {"stride 2, odd rows", {1, 9, 8, 4}, {8, {3, 3}, {2, 2}}},
      {"stride 2, odd columns", {1, 8, 9, 4}, {8, {3, 3}, {2, 2}}},
      {"one row", {1, 1, 9, 4}, {8, {3, 3}}},
      {"one column", {1, 9, 1, 4}, {8, {3, 3}}},
  };
  for (const auto& [situation, image, layer, type] : cases) {
    SCOPED_TRACE(situation);
    Random random(1);
    GraphBuilder builder(random, type);
    const ir::Graph graph = builder.finish({builder.convolution(builder.input(image), layer)});
    for (const Chip& chip : chips()) {
      expect_runs_on_npu(graph, random, chip);
      expect_proven_jobs(compile(graph, {}, chip), chip);
    }
  }
}

TEST(Compiler, ARowLongerThanATpWindowIsStillDetransposed) {
  Random random(1);
  GraphBuilder builder(random);
  expect_runs_on_npu(
      builder.finish({builder.convolution(builder.input({1, 2, 300, 2}), {.outputs = 120})}),
      random);
}

TEST(Compiler, ALongNetworkIsCutIntoStreamsThatTheKernelAccepts) {
  Random random(1);
  GraphBuilder builder(random);
  ir::TensorId last = builder.input({1, 2, 2, 2});
  const ir::Quantization quantization = builder[last].quantization;
  for (int layer = 0; layer < 4000; ++layer) {
    builder[last].quantization = quantization;  // or the scales would drift out of float's range
    last = builder.convolution(last, {.outputs = 2});
  }
  const ir::Graph graph = builder.finish({last});
  const runtime::Program program = compile(graph);
  std::vector<uint64_t> sizes;
  for (const runtime::Step& step : program.steps) {
    if (const auto* job = std::get_if<runtime::DeviceJob>(&step.work))
      sizes.push_back(program.buffers[job->commands].size);
  }
  EXPECT_THAT(sizes, testing::ElementsAre(testing::AllOf(testing::Le(131072), testing::Gt(130000)),
                                          testing::_));
  const test::Tensors inputs = test::random_inputs(graph, random);
  EXPECT_EQ(
      test::run_program(program, Simulator().device.get(), inputs),
      test::run_program(compile(graph, {.keep_tensors = true}), Simulator().device.get(), inputs));
}

}  // namespace
}  // namespace npuforge::vivante
