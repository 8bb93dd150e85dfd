// Layers together: what shares a task, a job or memory.
#include "network.h"

namespace npuforge::rockchip {
namespace {

using test::Random;
using Rule = ir::Combine::Rule;

class Fusion : public testing::Test {
 protected:
  size_t tasks_for(std::vector<ir::TensorId> outputs) {
    return count_tasks(compile_for_the_npu(network_.check(std::move(outputs))));
  }
  ir::TensorId layer(ir::TensorId input, int outputs = 32) {
    return network_.convolution(input, {.outputs = outputs, .kernel = {3, 3}});
  }

  Random random_{1};
  Network network_{random_, ElementType::kInt8};
  ir::TensorId image_ = network_.input({1, 9, 9, 32});
};

TEST_F(Fusion, AResidualSumIsPartOfItsConvolution) {
  const ir::TensorId first = layer(image_);
  const ir::TensorId shortcut = layer(image_);
  EXPECT_EQ(tasks_for({network_.add(first, shortcut, test::kRelu)}), 2U);
}

TEST_F(Fusion, ASwishIsOneTableBehindItsConvolution) {
  const ir::TensorId sums = layer(image_);
  EXPECT_EQ(tasks_for({network_.combine(Rule::kProduct, sums, network_.map(sums))}), 2U);
}

TEST_F(Fusion, WhatIsNeededElsewhereIsNotFusedAway) {
  const ir::TensorId sums = layer(image_);
  EXPECT_EQ(tasks_for({sums, network_.requantize(sums)}), 2U);
}

TEST_F(Fusion, PaddingAndRequantizationNeedNoTask) {
  const ir::TensorId padded = network_.apply(ir::Pad{{0, 1, 1, 0}, {0, 0, 1, 0}}, image_);
  EXPECT_EQ(tasks_for({network_.requantize(layer(padded))}), 1U);
}

TEST_F(Fusion, LayersWriteIntoTheirConcatenationAndReadFromASlice) {
  const ir::TensorId half = network_.apply(ir::Slice{{0, 0, 0, 16}, {1, 9, 9, 16}}, layer(image_));
  EXPECT_EQ(tasks_for({network_.concatenate({layer(half), layer(image_, 7)}, 3)}), 3U);
}

TEST_F(Fusion, AFullyConnectedLayerReadsAnImageThatIsFlattened) {
  const ir::TensorId flat = network_.apply(ir::Reshape{{1, 9 * 9 * 20}}, layer(image_, 20));
  const runtime::Program program =
      compile_for_the_npu(network_.check({network_.fully_connected(flat, 9 * 9 * 20, 10)}));
  EXPECT_EQ(count_jobs(program), 1U);
  EXPECT_EQ(count_tasks(program), 2U);
}

TEST_F(Fusion, AHostOperatorSplitsARunOnlyIfTheNextLayerNeedsIt) {
  const ir::TensorId first = layer(image_);
  const ir::TensorId aside = network_.apply(ir::Transpose{{0, 2, 1, 3}}, first);
  const ir::TensorId second = layer(first);
  const ir::TensorId behind = layer(aside);
  const ir::Graph graph = network_.finish({layer(second), behind});
  const runtime::Program program = compile_for_the_npu(graph);
  std::vector<std::vector<uint32_t>> jobs;
  for (const runtime::Step& step : program.steps) {
    if (std::holds_alternative<runtime::DeviceJob>(step.work)) jobs.push_back(step.sources);
  }
  EXPECT_THAT(jobs, testing::ElementsAre(std::vector{0U, 2U, 4U}, std::vector{3U}));
  expect_within_one_step(graph, test::random_inputs(graph, random_));
}

/// One more layer, on `image` and perhaps on another of `images`, which all have its size.
ir::TensorId grow(Network& network, Random& random, ir::TensorId image,
                  std::span<const ir::TensorId> images) {
  const ir::Shape shape = network[image].shape;
  const ir::TensorId other = images[random.between(0, static_cast<int>(images.size()) - 1)];
  const int channels = random.one_of({5, 16, 24, 32, 64});
  const auto convolve = [&](ir::TensorId input, test::LayerSpec spec) {
    spec.activation = network.any_activation();
    const ir::TensorId output = network.convolution(input, spec);
    if (random.chance(0.5)) network.spread_scales(output, random.one_of({3.0, 1e3}));
    return output;
  };
  const int first = random.between(0, shape[3] - 1) / 8 * 8;
  switch (random.between(0, 12)) {
    case 0:
      return convolve(image, {.outputs = 1, .kernel = {3, 3}, .depthwise = true});
    case 1:
      return convolve(network.apply(ir::Pad{{0, 2, 0, 0}, {0, 0, 2, 0}}, image),
                      {.outputs = channels, .kernel = {3, 3}, .same = false});
    case 2:
    case 3:
      return network.add(convolve(other, {.outputs = shape[3]}), image, network.any_activation());
    case 4:
      return network.map(image);
    case 5:
      return network.combine(Rule::kProduct, image, network.map(image));
    case 6:
      return network.requantize(image);
    case 7:
    case 8:
      return network.concatenate({image, other}, 3);
    case 9:
      return network.apply(
          ir::Slice{{0, 0, 0, first},
                    {shape[0], shape[1], shape[2], random.between(1, shape[3] - first)}},
          image);
    case 10:
      return network.apply(
          random.one_of<ir::Operation>(
              {ir::Pool2d{false, {3, 3}, {.pad_before = {1, 1}, .pad_after = {1, 1}}},
               ir::Reverse{1}}),
          image);
    case 11:
      return network.combine(Rule::kProduct, image, network.apply(ir::Mean{{1, 2}, true}, image));
    default:
      return convolve(image, {.outputs = channels});
  }
}

TEST(Networks, AnyLayersInAnyTilesOnAnyCores) {
  test::for_all_seeds(120, [](Random& random) {
    Network network(random);
    std::vector images{network.input({random.one_of({1, 1, 2}), random.between(1, 8),
                                      random.between(1, 8), random.one_of({3, 16, 20, 32})})};
    std::vector<ir::TensorId> outputs;
    for (int layers = random.between(2, 10); layers > 0; --layers) {
      const int last = static_cast<int>(images.size()) - 1;
      const ir::TensorId image = images[random.chance(0.7) ? last : random.between(0, last)];
      images.push_back(grow(network, random, image, images));
      if (layers == 1 || random.chance(0.15)) outputs.push_back(images.back());
    }
    const ir::Graph graph = network.finish(outputs);
    expect_within_one_step(graph, test::random_inputs(graph, random), any_tiling(random));
  });
}

}  // namespace
}  // namespace npuforge::rockchip
