#include "builder.h"
#include "ir/general_layer.h"
#include "targets/reference/evaluation.h"
#include "targets/vivante/compile/backend.h"
#include "targets/vivante/sim/simulator.h"

namespace npuforge::compiler {
namespace {

using testing::ElementsAre;

const ir::Shape kImage{1, 5, 4, Builder::kChannels};

/// Layers and additions that read earlier results, not always with the same zero point. With
/// `for_npu` they keep to its limits; otherwise some of them overflow.
ir::Graph random_network(test::Random& random, bool for_npu) {
  Builder b(random);
  std::vector<std::pair<TensorId, int>> results{{b.input(kInt8, kImage), -3}};
  std::vector<TensorId> outputs;
  const auto pick = [&] {
    const auto [id, zero_point] = results[random.between(0, std::ssize(results) - 1)];
    return std::pair(
        id, results.size() > 1 && random.chance(0.2) ? random.between(-128, 127) : zero_point);
  };
  const auto risky = [&] { return !for_npu && random.chance(0.1); };
  for (int layers = random.between(1, 6); layers > 0; --layers) {
    const auto [x, zero_point] = pick();
    TensorId sums = 0;
    Values factors(1);
    if (results.size() == 1 || random.chance(0.5)) {
      Values biases = b.integers(random.one_of({1, Builder::kChannels}), 3000);
      if (risky()) biases[0] = INT32_MAX - random.magnitude(1, 1e6);
      sums = b.convolution(x, zero_point, biases);
      factors.resize(for_npu ? 1 : random.one_of({1, Builder::kChannels}));
      for (double& factor : factors)
        factor = risky() ? random.magnitude(1, 1e6) / 128 : random.magnitude(1e-3, 1e-2);
    } else {
      const int bits = risky() ? random.between(21, 24) : random.between(10, 12);
      const auto [y, other_zero_point] = pick();
      const TensorId first = b.term(x, zero_point, bits);
      const TensorId second = random.chance(0.1) ? first : b.term(y, other_zero_point, bits);
      sums = b.apply(ir::Add{}, {first, second}, kInt32);
      factors[0] = std::ldexp(random.magnitude(0.5, 1), -bits);
      if (risky()) outputs.push_back(first);
    }
    const int output_zero_point = random.between(-50, 50);
    TensorId result = b.rescale(sums, factors, kInt8, output_zero_point);
    if (risky()) outputs.push_back(random.one_of({sums, result}));
    if (for_npu && random.chance(0.5)) result = b.clamp(result, output_zero_point, 127);
    while (!for_npu && random.chance(0.4))
      result = b.clamp(result, random.between(-128, 0), random.between(0, 127));
    results.emplace_back(result, output_zero_point);
    outputs.push_back(result);
  }
  return b.finish(outputs);
}

std::vector<std::string_view> kinds(const std::vector<ir::Operator>& operators) {
  std::vector<std::string_view> names;
  names.reserve(operators.size());
  for (const ir::Operator& op : operators) names.push_back(ir::name_of(op.operation));
  return names;
}

TEST(Fusion, KeepsEveryByteAndEveryFault) {
  int faults = 0;
  test::for_all_seeds(600, [&](test::Random& random) {
    const ir::Graph graph = random_network(random, false);
    faults += !runs_alike(graph, test::random_inputs(graph, random));
  });
  EXPECT_GT(faults, 30);
}

TEST(Fusion, GivesTheNpuWholeNetworks) {
  test::for_all_seeds(150, [](test::Random& random) {
    const ir::Graph graph = fuse(random_network(random, true));
    const auto backend = vivante::make_backend(*vivante::find_chip("a311d"));
    const runtime::Program program = compile(graph, "a311d", backend.get(), {.keep_tensors = true});
    for (const ir::Operator& op : graph.operators)
      EXPECT_EQ(backend->refusal({graph.tensors, op}), std::nullopt);
    kernels::Workspace workspace(1);
    const auto device = vivante::make_simulator(*vivante::find_chip("a311d"), workspace);
    EXPECT_THAT(test::errors_by_layer(graph, program, *device, test::random_inputs(graph, random)),
                testing::Each(testing::Le(1)));
  });
}

TEST(Fusion, StopsExactlyWhereASumCouldBeTooLarge) {
  // A shift of 12 takes sums below 2048, and the one product reaches 3 * 255.
  for (const int bias : {2047 - 765, 2048 - 765}) {
    test::Random random(0);
    Builder b(random);
    const TensorId zero = b.constant(kInt8, {0});
    const TensorId sums =
        b.apply(ir::Convolution{{}, {1, 1}, {1, 1}, {0, 0}, {0, 0}},
                {b.input(kInt8, {1, 1, 1, 1}), b.constant(kInt8, {3}, {1, 1, 1, 1}),
                 b.constant(kInt32, {1.0 * bias}), b.constant(kInt8, {-128}), zero},
                kInt32);
    const ir::Graph graph = b.finish({b.apply(
        ir::Rescale{},
        {sums, b.constant(kInt32, {100}), b.constant(kInt8, {12}), b.constant(kInt32, {0}), zero},
        kInt8)});
    const bool safe = bias + 765 < 2048;
    EXPECT_EQ(runs_alike(graph, {{127}}), safe);
    EXPECT_EQ(fuse(graph).operators.size(), safe ? 1U : 2U);
  }
}

TEST(Fusion, TakesAFloatClampUnlessItDropsNan) {
  for (const bool ignore_nan : {false, true}) {
    test::Random random(0);
    Builder b(random);
    const TensorId sums = b.convolution(b.input(kFloat32, kImage), 0, {0.5});
    const ir::Graph graph = b.finish({b.clamp(sums, -100, 600, ignore_nan)});
    EXPECT_TRUE(runs_alike(graph, {stored(kFloat32, b.integers(ir::element_count(kImage), 9))}));
    EXPECT_EQ(fuse(graph).operators.size(), ignore_nan ? 2U : 1U);
  }
}

TEST(StepFusion, AddsFloatsInsideLayersAndKeepsEveryByte) {
  int addends = 0;
  test::for_all_seeds(200, [&](test::Random& random) {
    Builder b(random);
    std::vector<TensorId> results{b.input(kFloat32, kImage)};
    const auto pick = [&] { return results[random.between(0, std::ssize(results) - 1)]; };
    for (int blocks = random.between(1, 4); blocks > 0; --blocks) {
      TensorId sums = b.convolution(pick(), 0, {0.3});
      if (random.chance(0.2)) sums = b.clamp(sums, -500, 500);
      if (random.chance(0.4)) sums = b.apply(ir::Reshape{kImage}, {sums}, kFloat32);
      if (random.chance(0.2)) results.push_back(sums);
      std::vector terms{sums, random.chance(0.3) ? b.convolution(pick(), 0, {0.7}) : pick()};
      if (random.chance(0.5)) std::swap(terms[0], terms[1]);
      const TensorId total = b.apply(ir::Add{}, terms, kFloat32);
      results.push_back(random.chance(0.5) ? b.clamp(total, -900, 900) : total);
    }
    const ir::Graph graph = b.finish({results.back()});
    const runtime::Program joined =
        compile(graph, "cpu", nullptr, {.evaluator = reference::evaluate_constants});
    for (const runtime::Step& step : joined.steps)
      addends += ir::has_addend({joined.tensors, std::get<ir::Operator>(step.work)});
    const test::Tensors inputs{stored(kFloat32, b.integers(ir::element_count(kImage), 9))};
    EXPECT_EQ(test::run_program(joined, nullptr, inputs),
              test::run_program(compile(graph, "cpu", nullptr), nullptr, inputs));
  });
  EXPECT_GT(addends, 100);
}

TEST(Fusion, WorksInsideARegionButNotAcrossItsBorder) {
  test::Random random(0);
  Builder b(random);
  const TensorId image = b.input(kInt8, kImage);
  const TensorId condition = b.input(kBool, {});
  const TensorId outer_sums = b.convolution(image, 1, {7});
  std::vector<ir::Operator> outer = std::exchange(b.graph.operators, {});
  std::vector<ir::Region> regions;
  for (const bool own_sums : {true, false}) {
    const TensorId sums = own_sums ? b.convolution(image, 2, {9}) : outer_sums;
    const TensorId result = b.clamp(b.rescale(sums, {0.003}, kInt8, 4), 4, 99);
    regions.push_back({std::exchange(b.graph.operators, {}), {}, {result}});
  }
  const TensorId output = b.tensor({"", kInt8, kImage});
  b.graph.operators = std::move(outer);
  b.graph.operators.push_back({"", ir::If{}, {condition}, {output}, regions});
  const ir::Graph graph = b.finish({output});

  const ir::Graph fused = fuse(graph);
  EXPECT_THAT(kinds(fused.operators), ElementsAre("CONVOLUTION", "IF"));
  EXPECT_EQ(fused.operators.back().regions[0].operators.size(), 1U);
  EXPECT_THAT(kinds(fused.operators.back().regions[1].operators), ElementsAre("RESCALE", "CLAMP"));
  for (const uint8_t branch : {0, 1})
    EXPECT_TRUE(runs_alike(graph, {random.bytes(ir::element_count(kImage)), {branch}}));
}

TEST(Fusion, LetsTheNpuPadOnlyWithTheZeroPoint) {
  for (const int filling : {5, 6}) {
    test::Random random(0);
    Builder b(random);
    const auto layer = [&](TensorId x) {
      return b.rescale(b.convolution(x, 5, {0}), {0.003}, kInt8, 5);
    };
    const TensorId padded =
        b.apply(ir::Pad{{0, 1, 1, 0}, {0, 1, 1, 0}},
                {layer(b.input(kInt8, kImage)), b.constant(kInt8, {1.0 * filling})}, kInt8);
    const ir::Graph graph = b.finish({layer(padded)});
    EXPECT_TRUE(runs_alike(graph, test::random_inputs(graph, random)));
    const auto backend = vivante::make_backend(*vivante::find_chip("a311d"));
    EXPECT_EQ(compile(fuse(graph), "a311d", backend.get()).operators.at(1).on_npu, filling == 5);
  }
}

}  // namespace
}  // namespace npuforge::compiler
