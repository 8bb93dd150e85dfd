#include "rig.h"

#include "ir/weighted_layer.h"
#include "targets/vivante/compile/backend.h"
#include "targets/vivante/compile/channel_groups.h"
#include "targets/vivante/hw/nn_descriptor.h"
#include "targets/vivante/sim/simulator.h"

namespace npuforge::vivante {

const Chip& a311d() { return *find_chip("a311d"); }

const Chip& imx8mp() { return *find_chip("imx8mp"); }
const Chip& stm32mp25() { return *find_chip("stm32mp25"); }
const Chip& random_chip(test::Random& random) {
  return chips()[random.between(0, std::ssize(chips()) - 1)];
}

runtime::Program compile(const ir::Graph& graph, const compiler::Options& options,
                         const Chip& chip) {
  return compiler::compile(graph, std::string(chip.target), make_backend(chip).get(), options);
}

Simulator::Simulator(int threads, const Chip& chip)
    : workspace(threads), device(make_simulator(chip, workspace)) {}

void expect_within_bounds(const ir::Graph& graph, const test::Tensors& inputs, const Chip& chip) {
  SCOPED_TRACE(chip.target);
  const runtime::Program kept = compile(graph, {.keep_tensors = true}, chip);
  const Simulator simulator(1, chip);
  const std::vector<int> errors = test::errors_by_layer(graph, kept, *simulator.device, inputs);
  for (size_t i = 0; i < errors.size(); ++i) {
    const ir::Node node(graph.tensors, graph.operators[i]);
    const int steps = ir::WeightedLayer::of(node) && has_channel_scales(node) ? 2 : 1;
    EXPECT_LE(errors[i], kept.operators[i].on_npu ? steps : 0)
        << "operator " << i << ", " << kept.operators[i].type;
  }
  EXPECT_TRUE(test::run_program(compile(graph, {}, chip), Simulator(2, chip).device.get(),
                                inputs) == test::run_program(kept, simulator.device.get(), inputs));
}

void expect_proven_jobs(const runtime::Program& program, const Chip& chip) {
  for (const runtime::Buffer& buffer : program.buffers) {
    if (!buffer.name.ends_with("_nn")) continue;
    const auto job = unpack<NnDescriptor>(buffer.contents.view());
    EXPECT_EQ(job.kernel_rows, job.kernel_columns);
    EXPECT_THAT(job.kernel_rows, testing::AnyOfArray({1, 2, 3, 5, 9}));
    EXPECT_THAT((std::array{job.row_offset, job.column_offset}),
                testing::Each(testing::AnyOfArray({0, -1, -2, -4})));
    EXPECT_GT(job.kernel_rows * job.kernel_depth, 1);
    EXPECT_TRUE(job.depthwise == 0 || job.kernel_depth == 1 || job.kernel_depth >= chip.nn_cores);
  }
}

void expect_runs_on_npu(const ir::Graph& graph, test::Random& random, const Chip& chip) {
  for (const runtime::SourceOperator& op : compile(graph, {}, chip).operators)
    EXPECT_TRUE(op.on_npu) << op.reason;
  expect_within_bounds(graph, test::random_inputs(graph, random), chip);
}

}  // namespace npuforge::vivante
