// The Vivante compiler and simulator, as tests use them.
#pragma once

#include "graphs/execution.h"
#include "graphs/graph_builder.h"
#include "kernels/kernel.h"
#include "support/testing.h"
#include "targets/vivante/hw/chip.h"

namespace npuforge::vivante {

const Chip& a311d();
const Chip& imx8mp();
const Chip& stm32mp25();
const Chip& random_chip(test::Random& random);

runtime::Program compile(const ir::Graph& graph, const compiler::Options& options = {},
                         const Chip& chip = a311d());

struct Simulator {
  explicit Simulator(int threads = 1, const Chip& chip = a311d());

  kernels::Workspace workspace;
  std::unique_ptr<runtime::Device> device;
};

/// Checks that each layer is within one step of the reference given the same input, or two if it
/// has a scale for each channel, and that the whole program gives the same bytes as those layers
/// run one after another.
void expect_within_bounds(const ir::Graph& graph, const test::Tensors& inputs,
                          const Chip& chip = a311d());

/// Kernel sizes and offsets that Mesa's recorded jobs or the vendor's have.
void expect_proven_jobs(const runtime::Program& program, const Chip& chip);

/// `expect_within_bounds` on random inputs, and that nothing falls back to the CPU.
void expect_runs_on_npu(const ir::Graph& graph, test::Random& random, const Chip& chip = a311d());

}  // namespace npuforge::vivante
