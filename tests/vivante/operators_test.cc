// The operators without weights, simulated, against the reference.
#include <cmath>

#include "networks.h"
#include "rig.h"

namespace npuforge::vivante {
namespace {

using test::Random;

uint32_t jobs_of_last(const ir::Graph& graph) { return compile(graph).operators.back().jobs; }

TEST(Operators, RandomNetworksAreWithinOneStep) {
  test::for_all_seeds(300, [](Random& random) {
    const ir::Graph graph = Network(random).random_graph();
    expect_runs_on_npu(graph, random, random_chip(random));
  });
}

TEST(Operators, ActivationsAreWithinOneStep) {
  test::for_all_seeds(300, [](Random& random) {
    Network network(random);
    const ir::Graph graph = network.finish({network.activation(network.input({1, 7, 17, 70}))});
    expect_runs_on_npu(graph, random, random_chip(random));
  });
}

TEST(Operators, ALeakyReluIsExactForNearlyAllInputs) {
  Random random(1);
  Network network(random, ElementType::kUint8);
  const ir::TensorId input = network.input({1, 256});
  const ir::Graph graph =
      network.finish({network.function(input, [](double x) { return std::max(x, x / 10); })});
  test::Tensors inputs(1);
  for (int byte = 0; byte < 256; ++byte) inputs[0].push_back(byte);
  const auto ours = test::run_program(compile(graph), Simulator().device.get(), inputs)[0];
  const auto expected = test::run_reference(graph, inputs)[0];
  int wrong = 0;
  for (size_t i = 0; i < ours.size(); ++i) wrong += ours[i] != expected[i] ? 1 : 0;
  EXPECT_LE(wrong, 5);
}

TEST(Operators, MaxPoolingIsExact) {
  test::for_all_seeds(150, [](Random& random) {
    Network network(random);
    const ir::Graph graph = network.finish({network.max_pool(network.input(random_image(random)))});
    const Chip& chip = random_chip(random);
    const runtime::Program program = compile(graph, {}, chip);
    ASSERT_TRUE(program.operators[0].on_npu) << program.operators[0].reason;
    const test::Tensors inputs = test::random_inputs(graph, random);
    EXPECT_TRUE(test::run_program(program, Simulator(1, chip).device.get(), inputs) ==
                test::run_reference(graph, inputs));
  });
}

TEST(Operators, AGlobalAverageMayHaveAnySize) {
  for (const Chip& chip : chips()) {
    Random random(1);
    Network network(random);
    const ir::TensorId mean = network.apply(ir::Mean{{1, 2}}, network.input({1, 65, 40, 21}));
    expect_runs_on_npu(network.finish({mean}), random, chip);
  }
}

TEST(Operators, ConcatenationsAndSplitsTakeNoJob) {
  Random random(1);
  Network network(random);
  const ir::TensorId wide = network.convolution(network.input({1, 5, 7, 3}), {.outputs = 12});
  const ir::TensorId left = network.convolution(network.channels(wide, 0, 5), {});
  const ir::TensorId right = network.convolution(network.channels(wide, 5, 7), {});
  const ir::TensorId joined = network.concatenate({left, right}, 3);
  const ir::Graph graph = network.finish({network.convolution(joined, {})});
  for (const Chip& chip : chips()) {
    expect_runs_on_npu(graph, random, chip);
    for (const runtime::SourceOperator& op : compile(graph, {}, chip).operators)
      EXPECT_EQ(op.jobs == 0, op.multiply_adds == 0) << op.type;
  }
}

TEST(Operators, ATensorThatIsJoinedTwiceIsCopiedOnce) {
  Random random(1);
  Network network(random);
  const ir::TensorId input = network.input({1, 5, 7, 3});
  const ir::Graph graph = network.finish({network.concatenate({input, input}, 1)});
  expect_runs_on_npu(graph, random);
  EXPECT_EQ(jobs_of_last(graph), 1U);
}

}  // namespace
}  // namespace npuforge::vivante
