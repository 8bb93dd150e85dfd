#include "rig.h"

#include "targets/vivante/compile/backend.h"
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

void expect_within_one_step(const ir::Graph& graph, const test::Tensors& inputs, const Chip& chip) {
  SCOPED_TRACE(chip.target);
  const runtime::Program kept = compile(graph, {.keep_tensors = true}, chip);
  const Simulator simulator(1, chip);
  const std::vector<int> errors = test::errors_by_layer(graph, kept, *simulator.device, inputs);
  for (size_t i = 0; i < errors.size(); ++i) {
    EXPECT_LE(errors[i], kept.operators[i].on_npu ? 1 : 0)
        << "operator " << i << ", " << kept.operators[i].type;
  }
  EXPECT_TRUE(test::run_program(compile(graph, {}, chip), Simulator(2, chip).device.get(),
                                inputs) == test::run_program(kept, simulator.device.get(), inputs));
}

void expect_runs_on_npu(const ir::Graph& graph, test::Random& random, const Chip& chip) {
  for (const runtime::SourceOperator& op : compile(graph, {}, chip).operators)
    EXPECT_TRUE(op.on_npu) << op.reason;
  expect_within_one_step(graph, test::random_inputs(graph, random), chip);
}

}  // namespace npuforge::vivante
