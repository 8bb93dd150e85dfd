#include "api/compare/memory_use.h"

#include <map>

#include "api/compare/accesses.h"
#include "targets/vivante/hw/chip.h"

namespace npuforge::api {
namespace {

/// A write starts a block, and each read of it makes it last until then.
class ArenaTrace {
 public:
  void write(const Range& range, size_t moment, std::optional<size_t> layer) {
    if (range.bytes == 0) return;
    const auto [first, end] = overlapping(range);
    intact_.erase(first, end);
    intact_[range.start.offset] = blocks_.size();
    blocks_.push_back({range.start.offset, range.bytes, moment, moment, layer});
  }

  void read(const Range& range, size_t moment) {
    for (auto [block, end] = overlapping(range); block != end; ++block)
      blocks_[block->second].last = moment;
  }

  std::vector<MemoryBlock> take_blocks() { return std::move(blocks_); }

 private:
  using ByOffset = std::map<uint64_t, size_t>;

  std::pair<ByOffset::iterator, ByOffset::iterator> overlapping(const Range& range) {
    auto first = intact_.lower_bound(range.start.offset);
    if (first != intact_.begin()) {
      const MemoryBlock& before = blocks_[std::prev(first)->second];
      if (before.offset + before.bytes > range.start.offset) --first;
    }
    return {first, intact_.lower_bound(range.start.offset + range.bytes)};
  }

  std::vector<MemoryBlock> blocks_;
  ByOffset intact_;  ///< the blocks that nothing has overwritten
};

std::vector<Range> ranges_of(const runtime::Program& program, std::span<const ir::TensorId> ids) {
  std::vector<Range> ranges;
  for (const ir::TensorId id : ids) {
    if (const auto& location = program.locations[id])
      ranges.push_back({*location, program.tensors[id].bytes()});
  }
  return ranges;
}

}  // namespace

void trace_memory(const runtime::Program& program, Comparison& comparison) {
  std::map<runtime::BufferId, ArenaTrace> traces;
  const auto record = [&](const Moment& moment, size_t layer) {
    const size_t now = comparison.moments.size();
    for (const Range& range : moment.reads) traces[range.start.buffer].read(range, now);
    for (const Range& range : moment.writes) traces[range.start.buffer].write(range, now, layer);
    comparison.moments.push_back(layer);
  };

  std::vector<size_t> layer_of_job;
  std::vector<bool> is_counted(program.operators.size());
  for (const runtime::Step& step : program.steps) {
    if (!std::holds_alternative<runtime::DeviceJob>(step.work)) continue;
    for (const uint32_t layer : step.sources) {
      if (!is_counted[layer])
        layer_of_job.insert(layer_of_job.end(), program.operators[layer].jobs, layer);
      is_counted[layer] = true;
    }
  }
  size_t jobs = 0;

  for (const Range& input : ranges_of(program, program.inputs))
    traces[input.start.buffer].write(input, 0, std::nullopt);
  const auto relocations = runtime::relocations_by_buffer(program);
  for (const runtime::Step& step : program.steps) {
    const auto* job = std::get_if<runtime::DeviceJob>(&step.work);
    if (job && vivante::find_chip(program.target)) {
      for (const Moment& moment : vivante_moments(program, *job, relocations))
        record(moment, layer_of_job.at(jobs++));
    } else if (job) {
      for (const auto& [layer, moment] : rockchip_moments(program, *job, relocations))
        record(moment, layer);
    }
    const auto* op = std::get_if<ir::Operator>(&step.work);
    if (op && !step.sources.empty())
      record({ranges_of(program, op->inputs), ranges_of(program, op->outputs)}, step.sources[0]);
  }
  // Inputs and outputs both outlast the run.
  const size_t end = std::max<size_t>(comparison.moments.size(), 1) - 1;
  for (const auto* ids : {&program.inputs, &program.outputs}) {
    for (const Range& range : ranges_of(program, *ids)) traces[range.start.buffer].read(range, end);
  }

  for (auto& [id, trace] : traces) {
    const runtime::Buffer& buffer = program.buffers[id];
    comparison.arenas.push_back(
        {buffer.name, buffer.memory == runtime::Memory::kDevice, buffer.size, trace.take_blocks()});
  }
}

}  // namespace npuforge::api
