#include "compiler/host_memory.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "compiler/memory_planner.h"

namespace npuforge::compiler {
namespace {

using runtime::Program;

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
  // What a loop reads from before it is needed in every iteration. Inner loops come first.
  std::vector<runtime::JumpStep> loops = runtime::find_jumps(program);
  std::erase_if(loops, [](const auto& step) { return step.label > step.jump; });
  for (Lifetime& lifetime : lifetimes) {
    for (auto loop = std::ranges::lower_bound(loops, lifetime.last, {}, &runtime::JumpStep::jump);
         loop != loops.end(); ++loop) {
      if (lifetime.first < loop->label && loop->label <= lifetime.last) lifetime.use_at(loop->jump);
    }
  }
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

void plan_host_memory(Program& program, bool keep_tensors, std::span<const Nest> nests) {
  std::vector<Lifetime> lifetimes = host_lifetimes(program);
  for (size_t id = 0; id < lifetimes.size(); ++id) {
    // Weights that went to the NPU are in its buffers, in its own form.
    if (!lifetimes[id].is_used()) program.tensors[id].constant = {};
    if (program.tensors[id].is_constant() || program.locations[id]) lifetimes[id] = {};
  }
  std::vector<ir::TensorId> nested;
  for (ir::TensorId id = 0; id < nests.size(); ++id) {
    if (nests[id].owner == id || !lifetimes[id].is_used()) continue;
    lifetimes[nests[id].owner].use_at(lifetimes[id].first);
    lifetimes[nests[id].owner].use_at(lifetimes[id].last);
    lifetimes[id] = {};
    nested.push_back(id);
  }
  const MemoryPlan plan = keep_tensors ? side_by_side(lifetimes) : plan_memory(lifetimes);
  if (plan.size == 0) return;
  const auto arena = static_cast<runtime::BufferId>(program.buffers.size());
  program.buffers.push_back({"host_activations", runtime::Memory::kHost, plan.size});
  for (size_t id = 0; id < lifetimes.size(); ++id) {
    if (lifetimes[id].is_used()) program.locations[id] = {arena, plan.offsets[id]};
  }
  for (const ir::TensorId id : nested)
    program.locations[id] = {arena, plan.offsets[nests[id].owner] + nests[id].offset};
}

}  // namespace npuforge::compiler
