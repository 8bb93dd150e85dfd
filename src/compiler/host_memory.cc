#include "compiler/host_memory.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"

namespace npuforge::compiler {
namespace {

using runtime::Program;

/// What a loop reads from before it is needed in every iteration.
void extend_through_loops(const Program& program, std::span<Lifetime> lifetimes) {
  struct Loop {
    runtime::JumpStep steps;
    const Loop* outer = nullptr;
  };
  std::vector<Loop> loops;
  for (const runtime::JumpStep& steps : runtime::find_jumps(program)) {
    if (steps.label < steps.jump) loops.push_back({steps});
  }
  const auto start_of = [](const Loop& loop) { return loop.steps.label; };
  std::ranges::sort(loops, {}, start_of);
  const Loop* open = nullptr;
  for (Loop& loop : loops) {
    while (open && open->steps.jump < loop.steps.label) open = open->outer;
    loop.outer = std::exchange(open, &loop);
  }
  // The loops around a step are among the last to start before it and those around that one.
  for (Lifetime& lifetime : lifetimes) {
    const auto next = std::ranges::upper_bound(loops, lifetime.last, {}, start_of);
    for (const Loop* loop = next == loops.begin() ? nullptr : &next[-1];
         loop && lifetime.first < loop->steps.label; loop = loop->outer) {
      lifetime.use_at(loop->steps.jump);
    }
  }
}

/// When the host touches each tensor, counted in steps.
std::vector<Lifetime> host_lifetimes(const Program& program) {
  std::vector<Lifetime> lifetimes;
  lifetimes.reserve(program.tensors.size());
  for (const ir::Tensor& tensor : program.tensors) lifetimes.push_back({tensor.bytes()});
  const auto use = [&](std::span<const ir::TensorId> ids, size_t moment) {
    for (const ir::TensorId id : ids) lifetimes[id].use_at(moment);
  };
  for (size_t index = 0; index < program.steps.size(); ++index) {
    if (const auto* op = std::get_if<ir::Operator>(&program.steps[index].work)) {
      use(op->inputs, index);
      use(op->outputs, index);
    }
  }
  // Inputs survive a run, so that running again gives the same answer.
  use(program.inputs, 0);
  use(program.inputs, program.steps.size());
  use(program.outputs, program.steps.size());
  extend_through_loops(program, lifetimes);
  return lifetimes;
}

MemoryPlan side_by_side(std::span<const Lifetime> lifetimes) {
  MemoryPlan plan;
  for (const Lifetime& lifetime : lifetimes) {
    plan.offsets.push_back(plan.size);
    if (lifetime.is_used()) plan.size += base::round_up(lifetime.size, kTensorAlignment);
  }
  return plan;
}

}  // namespace

void plan_host_memory(Program& program, bool keep_tensors, Nesting nesting) {
  std::vector<Lifetime> lifetimes = host_lifetimes(program);
  for (size_t id = 0; id < lifetimes.size(); ++id) {
    // Weights that went to the NPU are in its buffers, in its own form.
    if (!lifetimes[id].is_used()) program.tensors[id].constant = {};
    if (program.tensors[id].is_constant() || program.locations[id]) lifetimes[id] = {};
  }
  const MemoryPlan plan =
      keep_tensors ? side_by_side(lifetimes) : plan_memory(lifetimes, std::move(nesting));
  if (plan.size == 0) return;
  const auto arena = static_cast<runtime::BufferId>(program.buffers.size());
  program.buffers.push_back({"host_activations", runtime::Memory::kHost, plan.size});
  for (size_t id = 0; id < lifetimes.size(); ++id) {
    if (lifetimes[id].is_used()) program.locations[id] = {arena, plan.offsets[id]};
  }
}

}  // namespace npuforge::compiler
