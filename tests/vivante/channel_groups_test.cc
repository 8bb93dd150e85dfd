// Layers with a scale for each channel, simulated, against the reference.
#include "targets/vivante/compile/channel_groups.h"

#include "networks.h"
#include "rig.h"
#include "targets/vivante/compile/job_builder.h"

namespace npuforge::vivante {
namespace {

using test::Random;

/// Only the ends of the range, which drives the errors of rounded weights furthest.
test::Tensors extreme_inputs(const ir::Graph& graph, Random& random) {
  test::Tensors inputs = test::random_inputs(graph, random);
  const uint8_t sign = graph.tensors[graph.inputs[0]].type == ElementType::kInt8 ? 0x80 : 0;
  for (uint8_t& byte : inputs[0]) byte = (byte < 128 ? 0 : 255) ^ sign;
  return inputs;
}

TEST(ChannelGroups, RandomLayersKeepToTheBound) {
  test::for_all_seeds(450, [](Random& random) {
    Network network(random);
    const ir::TensorId input = network.input(random_image(random));
    const ir::TensorId output =
        random.chance(0.2)
            ? network.fully_connected(input, network[input].shape[3], random.between(2, 150))
            : network.convolution(input, random_layer(random, network[input].shape));
    const ir::Graph graph =
        with_channel_scales(network.finish({output}), random.one_of({1.003, 2.0, 30.0}), random);
    const Chip& chip = random_chip(random);
    expect_runs_on_npu(graph, random, chip);
    expect_within_bounds(graph, extreme_inputs(graph, random), chip);
    expect_proven_jobs(compile(graph, {}, chip), chip);
  });
}

// In one piece, planes are sorted for their readers; layer by layer they never are.
TEST(ChannelGroups, TheOrderOfPlanesChangesNoByte) {
  test::for_all_seeds(240, [](Random& random) {
    Network network(random);
    const ir::Graph graph = with_channel_scales(network.random_graph(), 20, random);
    expect_within_bounds(graph, test::random_inputs(graph, random), random_chip(random));
  });
}

TEST(ChannelGroups, WideLayersKeepToTheBound) {
  for (const Chip& chip : chips()) {
    Random random(1);
    Network network(random);
    // The last block has one channel.
    const ir::TensorId wide =
        network.convolution(network.input({1, 3, 3, 8}), {.outputs = kBlockChannels + 1});
    const ir::TensorId filtered =
        network.convolution(wide, {.outputs = 1, .kernel = {3, 3}, .depthwise = true});
    const ir::Graph graph = with_channel_scales(network.finish({filtered}), 20, random);
    expect_runs_on_npu(graph, random, chip);
    expect_proven_jobs(compile(graph, {}, chip), chip);
  }
}

TEST(ChannelGroups, WeightsGrowNoFasterThanTheChannels) {
  const auto weight_bytes = [](int32_t outputs) {
    Random random(1);
    Network network(random);
    const ir::TensorId output = network.fully_connected(network.input({1, 1, 1, 8}), 8, outputs);
    const ir::Graph graph = with_channel_scales(network.finish({output}), 20, random);
    const runtime::SourceOperator layer = compile(graph, {}, chips()[0]).operators[0];
    EXPECT_TRUE(layer.on_npu) << layer.reason;
    return layer.weight_bytes;
  };
  EXPECT_LT(weight_bytes(10 * kBlockChannels), 11 * weight_bytes(kBlockChannels));
}

TEST(ChannelGroups, WideDepthwiseLayersOfOneTapGoInBlocks) {
  for (const Chip& chip : chips()) {
    const auto weight_bytes = [&](int32_t channels, int32_t stride) {
      Random random(1);
      Network network(random);
      const ir::TensorId output = network.convolution(
          network.input({1, 4, 4, channels}),
          {.outputs = 1, .kernel = {1, 1}, .stride = {stride, stride}, .depthwise = true});
      const ir::Graph graph = network.finish({output});
      expect_runs_on_npu(graph, random, chip);
      const runtime::Program program = compile(graph, {}, chip);
      expect_proven_jobs(program, chip);
      return program.operators[0].weight_bytes;
    };
    weight_bytes(kBlockChannels + 1, 2);
    EXPECT_LT(weight_bytes(4 * kBlockChannels, 1), 2.2 * weight_bytes(2 * kBlockChannels, 1));
  }
}

ChannelGroups groups_of(const std::vector<double>& factors, int32_t last_bias = 0) {
  Random random(1);
  KernelBank bank{.kernels = std::vector<KernelBank::Kernel>(factors.size()),
                  .planes_per_kernel = 500,
                  .weights = random.bytes(500 * factors.size())};
  bank.kernels.back().bias = last_bias;
  return group_channels(
      factors, {.input_zero_point = 128, .weight_zero_point = 128, .output_zero_point = 0}, bank);
}

TEST(ChannelGroups, AreAsFewAsTheScalesAllow) {
  EXPECT_EQ(groups_of({1e-3, 1.004e-3, 1.002e-3}).jobs(), 1U);
  EXPECT_EQ(groups_of({1e-3, 5e-3, 1e-3, 5e-3}).jobs(), 2U);
  EXPECT_EQ(groups_of({1e-3, 1.3e-3, 1.9e-3, 2.5e-3}).jobs(), 2U);
  // Two jobs reach at most 2.8 * 2.8 times.
  std::vector<double> factors{1e-3};
  while (factors.back() < 1e-2) factors.push_back(factors.back() * 1.03);
  EXPECT_EQ(groups_of(factors).jobs(), 4U);
}

TEST(ChannelGroups, ADeadChannelCostsNoJob) {
  EXPECT_EQ(groups_of({1e-3, 1e-3, 5e-8}, 2'000'000'000).jobs(), 1U);
  EXPECT_EQ(groups_of({1e-3, 1e-3, 0}).jobs(), 1U);
  EXPECT_EQ(groups_of({1e-3, 1e-3, 1e-4}, -2'000'000'000).jobs(), 1U);
}

TEST(ChannelGroups, ADepthwiseLayerFindsItsPlanesSorted) {
  Random random(1);
  Network network(random);
  const ir::TensorId wide = network.convolution(network.input({1, 6, 6, 8}), {.outputs = 400});
  const ir::TensorId filtered =
      network.convolution(wide, {.outputs = 1, .kernel = {9, 9}, .depthwise = true});
  const ir::Graph graph =
      with_channel_scales(network.finish({network.convolution(filtered, {})}), 20, random);
  const auto jobs = [&](bool alone) {
    return compile(graph, {.keep_tensors = alone}, imx8mp()).operators[1].jobs;
  };
  // Alone it has two transpositions, and a job that sorts.
  EXPECT_EQ(jobs(false) + 3, jobs(true));
}

}  // namespace
}  // namespace npuforge::vivante
