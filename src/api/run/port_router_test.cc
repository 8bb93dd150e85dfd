#include "api/run/port_router.h"

#include "compiler/compiler.h"
#include "graphs/execution.h"
#include "graphs/graph_builder.h"
#include "npuforge/session.h"
#include "support/allocation_counter.h"
#include "support/testing.h"
#include "targets/reference/reference_host.h"
#include "targets/vivante/compile/backend.h"

namespace npuforge {
namespace {

using test::Tensors;

Program compiled(const ir::Graph& graph, const std::string& target) {
  const vivante::Chip* chip = vivante::find_chip(target);
  const auto backend = chip ? vivante::make_backend(*chip) : nullptr;
  return Program(
      std::make_shared<runtime::Program>(compiler::compile(graph, target, backend.get())));
}

/// Any tensor may be an output: an input, one that later layers read, or one that is so already.
ir::Graph random_graph(test::Random& random) {
  test::GraphBuilder builder(random);
  const ir::Shape shape{1, random.between(1, 6), random.between(1, 6), random.between(1, 9)};
  std::vector<ir::TensorId> values{builder.input(shape), builder.input(shape)};
  const auto any = [&] { return values[random.between(0, static_cast<int>(values.size()) - 1)]; };
  for (int layers = random.between(1, 6); layers > 0; --layers) {
    const ir::TensorId first = any();
    values.push_back(random.chance(0.5) ? builder.add(first, any())
                                        : builder.convolution(first, {.outputs = shape[3]}));
  }
  return builder.finish({values.back(), any(), any()});
}

struct Memory {
  Memory(const ir::Graph& graph, const Tensors& values) : inputs(values.begin(), values.end()) {
    for (const ir::TensorId id : graph.outputs) results.emplace_back(graph.tensors[id].bytes());
    outputs.assign(results.begin(), results.end());
  }

  Tensors results;
  std::vector<std::span<const uint8_t>> inputs;
  std::vector<std::span<uint8_t>> outputs;
};

TEST(RunOn, GivesWhatRunGivesAndAllocatesNothing) {
  for (int seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    test::Random random(seed);
    const ir::Graph graph = random_graph(random);
    Session session(compiled(graph, seed % 2 ? "cpu" : "a311d"), {DeviceChoice::kSimulator, 1});
    const Tensors values = test::random_inputs(graph, random);
    Memory memory(graph, values);
    const size_t allocations = test::allocation_count();
    session.run_on(memory.inputs, memory.outputs);
    ASSERT_EQ(test::allocation_count(), allocations);

    for (size_t i = 0; i < values.size(); ++i) session.set_input(i, values[i]);
    const Tensors results = memory.results;
    for (const std::span<uint8_t> output : memory.outputs) std::ranges::fill(output, 0);
    session.run();
    for (size_t i = 0; i < results.size(); ++i) {
      ASSERT_THAT(session.output(i), testing::ElementsAreArray(results[i]));
      ASSERT_THAT(memory.results[i], testing::Each(0)) << "run wrote to the caller's old memory";
    }
  }
}

class Chain : public testing::Test {
 protected:
  ir::Graph make_graph() {
    test::GraphBuilder builder(random);
    ir::TensorId value = builder.input({1, 4, 4, 8});
    for (int layer = 0; layer < 3; ++layer) value = builder.convolution(value, {});
    return builder.finish({value});
  }

  test::Random random{1};
  ir::Graph graph = make_graph();
  Tensors values = test::random_inputs(graph, random);
  Memory memory{graph, values};
};

TEST_F(Chain, InputsAreNotCopied) {
  for (const char* target : {"cpu", "a311d"}) {
    Session session(compiled(graph, target), {DeviceChoice::kSimulator, 1});
    session.run_on(memory.inputs, memory.outputs);
    EXPECT_THAT(session.input(0), testing::Each(0)) << target;
  }
}

TEST_F(Chain, AnOutputIsRoutedUnlessItsBytesAreUsedAfterIt) {
  reference::ReferenceHost host;
  runtime::Program program = compiled(graph, "cpu").data();
  const ir::TensorId first = graph.operators[0].outputs[0];
  program.locations[first] = program.locations[graph.outputs[0]];
  EXPECT_TRUE(api::PortRouter(program, host).can_route(1));
  program.steps.push_back(program.steps[1]);
  EXPECT_FALSE(api::PortRouter(program, host).can_route(1));
}

TEST_F(Chain, NothingIsRoutedPastAJump) {
  reference::ReferenceHost host;
  runtime::Program program = compiled(graph, "cpu").data();
  program.steps.insert(program.steps.begin(), {ir::Operator{"skip", ir::Jump{}}});
  program.steps.push_back({ir::Operator{"end", ir::Label{}}});
  const api::PortRouter router(program, host);
  EXPECT_FALSE(router.can_route(0));
  EXPECT_FALSE(router.can_route(1));
}

TEST_F(Chain, WrongSizesAndCountsAreRefused) {
  Session session(compiled(graph, "cpu"));
  EXPECT_THAT([&] { session.run_on({}, memory.outputs); }, test::rejects("1 inputs and 1 outputs"));
  memory.outputs[0] = memory.outputs[0].first(5);
  EXPECT_THAT([&] { session.run_on(memory.inputs, memory.outputs); },
              test::rejects("output 0 is uint8[1,4,4,8], which is 128 bytes, not 5"));
}

}  // namespace
}  // namespace npuforge
