// Single layers of any size, against the reference.
#include "ir/rescales.h"
#include "network.h"

namespace npuforge::rockchip {
namespace {

using test::for_all_seeds;
using test::Random;
using Rule = ir::Combine::Rule;

int any_channels(Random& random) {
  return random.chance(0.5) ? random.one_of({1, 3, 16, 32, 48, 64, 65, 130})
                            : random.between(1, 80);
}

ir::Shape any_image(Random& random, int least = 1) {
  return {random.chance(0.25) ? random.between(2, 3) : 1, least + random.between(0, 12),
          least + random.between(0, 12), any_channels(random)};
}

test::LayerSpec any_window(Random& random, Network& network) {
  const auto pair = [&](int most) {
    return random.chance(0.4) ? std::array{1, 1}
                              : std::array{random.between(1, most), random.between(1, most)};
  };
  return {.outputs = any_channels(random),
          .kernel = pair(7),
          .stride = pair(random.chance(0.8) ? 2 : 7),
          .dilation = pair(random.chance(0.8) ? 2 : 8),
          .same = random.chance(0.7),
          .activation = network.any_activation()};
}

ir::TensorId image_for(const test::LayerSpec& spec, Random& random, Network& network) {
  ir::Shape shape = any_image(random);
  for (size_t axis = 0; !spec.same && axis < 2; ++axis)
    shape[axis + 1] += (spec.kernel[axis] - 1) * spec.dilation[axis];
  return network.input(shape);
}

TEST(Layers, Convolutions) {
  for_all_seeds(150, [](Random& random) {
    Network network(random);
    test::LayerSpec spec = any_window(random, network);
    spec.depthwise = random.chance(0.4);
    if (spec.depthwise) spec.outputs = random.one_of({1, 1, 1, 2, 3});
    const ir::TensorId output = network.convolution(image_for(spec, random, network), spec);
    if (random.chance(0.6)) network.spread_scales(output, random.one_of({2.0, 30.0, 1e5}));
    network.check({output});
  });
}

TEST(Layers, ConvolutionsThatOverflowTheCbuf) {
  struct Case {
    ir::Shape image;
    test::LayerSpec spec;
  };
  const Case cases[] = {
      {{1, 300, 200, 3}, {.outputs = 2, .kernel = {7, 7}, .stride = {2, 2}}},
      {{1, 3, 2100, 1}, {.outputs = 2, .kernel = {3, 3}}},
      {{1, 3, 9000, 2}, {.outputs = 2, .kernel = {3, 3}}},
      {{1, 2500, 1, 160}, {.outputs = 2}},
      {{1, 4, 300, 512}, {.outputs = 2, .kernel = {3, 3}}},
      {{1, 60, 70, 200}, {.outputs = 1, .kernel = {3, 3}, .depthwise = true}},
      {{1, 2, 2, 9000}, {.outputs = 1, .kernel = {7, 7}, .depthwise = true}},
      {{1, 2, 2, 2048}, {.outputs = 100, .kernel = {3, 3}}},
  };
  Random random(1);
  for (const auto& [image, spec] : cases) {
    SCOPED_TRACE(ir::to_string(image));
    Network network(random);
    const ir::Graph graph = network.finish({network.convolution(network.input(image), spec)});
    ASSERT_TRUE(compile_for_the_npu(graph).operators[0].on_npu);
    expect_within_one_step(graph, test::random_inputs(graph, random), {random.between(2, 3)});
  }
}

TEST(Layers, FullyConnected) {
  for_all_seeds(30, [](Random& random) {
    Network network(random);
    const int rows = random.one_of({1, 1, 2, 5, 40});
    const int depth = random.chance(0.2) ? random.one_of({4099, 32768}) : random.between(1, 300);
    const int outputs = depth < 50 ? random.one_of({7, 8300}) : random.between(1, 70);
    const ir::TensorId output =
        network.fully_connected(network.input({rows, depth}), depth, outputs);
    if (random.chance(0.5)) network.spread_scales(output, 10);
    network.check({output});
  });
}

TEST(Layers, SumsAndProducts) {
  for_all_seeds(100, [](Random& random) {
    Network network(random);
    const ir::Shape shape = any_image(random, 2);
    ir::Shape other = shape;
    if (random.chance(0.6)) {
      for (int32_t& size : other) size = random.chance(0.5) ? 1 : size;
      if (other[0] == 1 && random.chance(0.5)) other.erase(other.begin());
    }
    ir::TensorId first = network.input(shape);
    ir::TensorId second =
        random.chance(0.3) ? network.constant(other, first) : network.input(other);
    if (random.chance(0.5)) std::swap(first, second);
    const ir::RealRange activation = network.any_activation();
    network.check({random.chance(0.3)
                       ? network.add(first, second, activation)
                       : network.combine(random.one_of({Rule::kDifference, Rule::kProduct}), first,
                                         second, activation)});
  });
}

TEST(Layers, TablesAreExact) {
  for_all_seeds(10, [](Random& random) {
    Network network(random);
    const ir::Graph graph = network.check({network.map(network.input({1, 16, 16, 20}))});
    const runtime::Program program = compile_for_the_npu(graph);
    EXPECT_EQ(count_tasks(program), 2U);
    const test::Tensors inputs = test::random_inputs(graph, random);
    EXPECT_TRUE(run_on_the_simulator(program, inputs) == test::run_reference(graph, inputs));
  });
}

TEST(Layers, Requantization) {
  for_all_seeds(20, [](Random& random) {
    Network network(random);
    network.check({network.requantize(network.input(any_image(random)), network.any_activation())});
  });
}

TEST(Layers, Pooling) {
  for_all_seeds(80, [](Random& random) {
    Network network(random);
    const bool average = random.chance(0.5);
    const int most = average ? 7 : random.one_of({3, 8, 20});
    const test::LayerSpec spec{.kernel = {random.between(1, most), random.between(1, most)},
                               .stride = {random.between(1, 3), random.between(1, 3)},
                               .same = random.chance(0.7)};
    const ir::TensorId image = image_for(spec, random, network);
    const ir::Sliding sliding = test::sliding_over(network[image].shape, spec);
    network.check({average ? network.append(ir::AveragePool2d{spec.kernel, sliding}, {image},
                                            network[image], network.any_activation())
                           : network.apply(ir::Pool2d{false, spec.kernel, sliding}, image)});
  });
}

TEST(Layers, Means) {
  for_all_seeds(40, [](Random& random) {
    Network network(random);
    ir::Shape shape = any_image(random);
    ir::Mean mean{random.one_of<std::vector<int32_t>>({{1}, {2}, {1, 2}}), random.chance(0.5)};
    if (random.chance(0.4)) {
      shape = {shape[0], random.between(20, 105), random.between(20, 130), random.between(1, 40)};
      mean.axes = {1, 2};
    }
    const ir::TensorId image = network.input(shape);
    ir::Tensor output = network[image];
    output.quantization.scales[0] *= static_cast<float>(random.magnitude(0.2, 2));
    network.check({network.append(mean, {image}, output)});
  });
}

/// The mean of every cell rounds to zero.
TEST(Layers, AFineMeanOfALargeImageLosesNothingInItsCells) {
  Random random(1);
  Network network(random, ElementType::kUint8);
  const ir::TensorId image = network.input({1, 112, 112, 40});
  network[image].quantization = {{1}, {0}};
  const ir::Graph graph = network.finish({network.append(
      ir::Mean{{1, 2}}, {image}, {.type = ElementType::kUint8, .quantization = {{0.001F}, {0}}})});
  std::vector<uint8_t> sparse(graph.tensors[image].bytes());
  for (uint8_t& value : sparse) value = random.chance(0.1) ? 1 : 0;
  ASSERT_TRUE(compile_for_the_npu(graph).operators[0].on_npu);
  expect_within_one_step(graph, {sparse});
}

TEST(Layers, Concatenation) {
  for_all_seeds(40, [](Random& random) {
    Network network(random);
    ir::Shape shape = any_image(random);
    const int axis = random.one_of({0, 1, 2, 3, 3, 3});
    std::vector<ir::TensorId> parts;
    for (int count = random.between(1, 4); count > 0; --count) {
      shape[axis] = axis == 3 ? any_channels(random) : random.between(1, 5);
      const bool is_constant = !parts.empty() && random.chance(0.2);
      parts.push_back(is_constant ? network.constant(shape, parts[0]) : network.input(shape));
      if (random.chance(0.2)) parts.push_back(parts.back());
    }
    network.check({network.concatenate(parts, axis)});
  });
}

TEST(Layers, SlicesAndPadding) {
  for_all_seeds(60, [](Random& random) {
    Network network(random);
    ir::Shape shape = any_image(random);
    shape.erase(shape.begin(), shape.begin() + random.one_of({0, 0, 0, 1, 2, 3}));
    ir::Slice slice{std::vector<int32_t>(shape.size()), shape};
    ir::Pad pad{slice.start, slice.start};
    for (size_t axis = shape.size() == 4 ? 1 : 0; axis < shape.size(); ++axis) {
      if (random.chance(0.4)) continue;
      slice.start[axis] = random.between(0, shape[axis] - 1) / 16 * 16;
      if (random.chance(0.6)) slice.start[axis] = random.between(0, shape[axis] - 1);
      slice.size[axis] = random.between(1, shape[axis] - slice.start[axis]);
      pad.before[axis] = random.between(0, 3);
      pad.after[axis] = random.between(0, 20);
    }
    const ir::TensorId image = network.input(shape);
    std::vector<ir::TensorId> inputs{image};
    if (random.chance(0.3)) inputs.push_back(network.constant({1}, image));
    network.check({network.apply(slice, image), network.append(pad, inputs, network[image])});
  });
}

TEST(Layers, NearestResize) {
  for_all_seeds(30, [](Random& random) {
    Network network(random);
    ir::Shape shape = any_image(random);
    if (random.chance(0.2)) shape[1] = shape[2] = 1;
    const std::array factors{random.one_of({1, 2, 2, 3, 4}), random.one_of({1, 2, 2, 4, 6})};
    const ir::TensorId image = network.input(shape);
    const ir::Interpolate framework{.size = {shape[1] * factors[0], shape[2] * factors[1]},
                                    .half_pixel_centers = random.chance(0.5)};
    const ir::Resize tosa{.numerator = {2 * factors[0], 2 * factors[1]},
                          .denominator = {2, 2},
                          .offset = {1 - factors[0], 1 - factors[1]},
                          .border = {factors[0] - 1, factors[1] - 1}};
    network.check({network.apply(framework, image), network.apply(tosa, image)});
  });
}

}  // namespace
}  // namespace npuforge::rockchip
