#include "apps/librknnrt/core_assignment.h"

#include <bit>
#include <map>

#include "apps/librknnrt/refusal.h"
#include "targets/rockchip/hw/job.h"

namespace npuforge::rknnrt {
namespace {

using rockchip::Job;

/// By the offset of a task's address in the encoded job: where that is now.
using Moves = std::map<uint64_t, uint64_t>;

Moves merge_lists(Job& job) {
  Job merged;
  Moves moves;
  std::array<size_t, rockchip::kCores> taken{};
  for (const auto& [list, task] : job.serial_order()) {
    moves[job.address_offset(list, taken[list]++)] =
        merged.address_offset(0, merged.lists[0].size());
    merged.lists[0].push_back(task);
  }
  job = std::move(merged);
  return moves;
}

}  // namespace

uint32_t checked_core_mask(uint32_t mask) {
  if (mask == RKNN_NPU_CORE_ALL) return RKNN_NPU_CORE_0_1_2;
  if (mask > RKNN_NPU_CORE_2 && mask != RKNN_NPU_CORE_0_1_2)
    throw Refusal(RKNN_ERR_PARAM_INVALID, "there is no core mask {:#x}", mask);
  return mask;
}

runtime::Program on_cores(runtime::Program program, uint32_t mask) {
  if (program.target != rockchip::kTarget) return program;
  std::map<runtime::BufferId, Moves> moves;
  for (const runtime::Step& step : program.steps) {
    const auto* work = std::get_if<runtime::DeviceJob>(&step.work);
    if (!work || moves.contains(work->commands)) continue;
    runtime::Buffer& stream = program.buffers[work->commands];
    Job job = Job::decode(stream.contents.view());
    const int cores = job.cores();
    const bool has_enough = cores <= std::popcount(mask);
    moves[work->commands] = has_enough ? Moves() : merge_lists(job);
    job.core_mask = rockchip::first_cores(mask, has_enough ? cores : 1);
    stream.contents = base::SharedBytes(job.encode());
  }
  for (runtime::Relocation& relocation : program.relocations) {
    const auto job = moves.find(relocation.site.buffer);
    if (job == moves.end()) continue;
    if (const auto move = job->second.find(relocation.site.offset); move != job->second.end())
      relocation.site.offset = move->second;
  }
  return program;
}

}  // namespace npuforge::rknnrt
