#include "targets/vivante/compile/emitter.h"

#include "base/error.h"
#include "base/limits.h"
#include "compiler/memory_planner.h"
#include "targets/vivante/compile/transfers.h"

namespace npuforge::vivante {
namespace {

using runtime::BufferId;
using runtime::Location;
using runtime::Memory;
using runtime::Program;

size_t descriptor_count(const Job& job) {
  const auto* moves = std::get_if<TpJob>(&job.work);
  return moves ? moves->parts.size() : 1;
}

}  // namespace

/// One submission.
class Emitter::Stream {
 public:
  Stream(Program& program, BufferId arena) : program_(program), job_{.writes = {arena}} {}

  bool has_room(const Job& job) const { return commands_.has_room(descriptor_count(job)); }

  void add(const Job& job, const std::string& name, Location input, Location output) {
    runtime::SourceOperator& source = program_.operators[job.source];
    ++source.jobs;
    if (sources_.empty() || sources_.back() != job.source) sources_.push_back(job.source);

    if (const auto* nn = std::get_if<EncodedNnJob>(&job.work)) {
      source.weight_bytes += nn->coefficients.size();
      const BufferId coefficients = add_readable(name + "_coef", nn->coefficients);
      const BufferId buffer = add_descriptor(name + "_nn", nn->descriptor, input, output);
      relocate(buffer, field_named(NnDescriptor::format(), "coefficient_address"), {coefficients},
               NnDescriptor::kCoefficientAddressShift);
      starts_.emplace_back(commands_.start_nn(), buffer);
      return;
    }
    const auto& moves = std::get<TpJob>(job.work);
    source.weight_bytes += moves.table.size();
    std::optional<BufferId> table;
    if (!moves.table.empty()) table = add_readable(name + "_lut", moves.table);
    for (size_t part = 0; part < moves.parts.size(); ++part) {
      const BufferId buffer =
          add_descriptor(fmt::format("{}_tp{}", name, part), moves.parts[part], input, output);
      if (table) relocate(buffer, field_named(TpDescriptor::format(), "table_address"), {*table});
      starts_.emplace_back(commands_.start_tp(part + 1 == moves.parts.size(), moves.pads), buffer);
    }
  }

  void finish(std::string name) && {
    job_.commands = add_buffer(program_, std::move(name), Memory::kHost,
                               base::SharedBytes(std::move(commands_).finish()));
    for (const auto& [offset, descriptor] : starts_) {
      // The word's low bits hold a tag, so the address goes in above them.
      program_.relocations.push_back({.site = {job_.commands, offset},
                                      .target = {descriptor},
                                      .address_shift = kDescriptorTagBits,
                                      .low_bit = kDescriptorTagBits,
                                      .bits = 32 - kDescriptorTagBits});
    }
    program_.steps.push_back({std::move(job_), std::move(sources_)});
  }

 private:
  BufferId add_readable(std::string name, base::SharedBytes contents) {
    return job_.reads.emplace_back(
        add_buffer(program_, std::move(name), Memory::kDevice, std::move(contents)));
  }

  void relocate(BufferId descriptor, const Field& field, Location target, uint8_t shift = 0) {
    const Bits& bits = field.pieces[0];
    program_.relocations.push_back({{descriptor, bits.word * sizeof(uint32_t)},
                                    target,
                                    shift,
                                    static_cast<uint8_t>(bits.low),
                                    static_cast<uint8_t>(bits.width())});
  }

  template <typename Descriptor>
  BufferId add_descriptor(std::string name, const Descriptor& descriptor, Location input,
                          Location output) {
    const BufferId buffer = add_readable(std::move(name), base::SharedBytes(pack(descriptor)));
    input.offset += descriptor.input_address;
    output.offset += descriptor.output_address;
    relocate(buffer, field_named(Descriptor::format(), "input_address"), input);
    relocate(buffer, field_named(Descriptor::format(), "output_address"), output);
    return buffer;
  }

  Program& program_;
  runtime::DeviceJob job_;
  CommandWriter commands_;
  std::vector<std::pair<size_t, BufferId>> starts_;  ///< where the stream names each descriptor
  std::vector<uint32_t> sources_;
};

std::vector<Location> Emitter::place_values(const JobList& list, Program& program) {
  std::vector<compiler::Lifetime> lifetimes;
  compiler::Nesting nesting(list.values.size());
  for (const auto& [bytes, whole, offset] : list.values) {
    if (whole) nesting.put(lifetimes.size(), {*whole, static_cast<uint64_t>(offset)});
    lifetimes.push_back({static_cast<uint64_t>(bytes)});
  }
  for (const Transfer& upload : list.uploads) lifetimes[upload.value].use_at(0);
  for (size_t moment = 0; moment < list.jobs.size(); ++moment) {
    lifetimes[list.jobs[moment].input].use_at(moment);
    lifetimes[list.jobs[moment].output].use_at(moment);
  }
  for (const Transfer& download : list.downloads)
    lifetimes[download.value].use_at(list.jobs.size());
  const compiler::MemoryPlan plan = compiler::plan_memory(std::move(lifetimes), std::move(nesting));

  if (!arena_) arena_ = add_buffer(program, "activations", Memory::kDevice, {});
  uint64_t& size = program.buffers[*arena_].size;
  size = std::max(size, plan.size);
  std::vector<Location> locations;
  locations.reserve(plan.offsets.size());
  for (const uint64_t offset : plan.offsets) locations.push_back({*arena_, offset});
  return locations;
}

void Emitter::emit(const JobList& list, Program& program) {
  base::expect_at_most(jobs_ + list.jobs.size(), base::kMaxJobs, "jobs");
  const std::vector<Location> locations = place_values(list, program);
  for (const Transfer& upload : list.uploads) add_upload(upload, locations[upload.value], program);
  for (auto job = list.jobs.begin(); job != list.jobs.end();) {
    Stream stream(program, *arena_);
    for (; job != list.jobs.end() && stream.has_room(*job); ++job) {
      stream.add(*job, fmt::format("job{}", jobs_++), locations[job->input],
                 locations[job->output]);
    }
    std::move(stream).finish(fmt::format("cmd{}", streams_++));
  }
  for (const Transfer& download : list.downloads)
    add_download(download, locations[download.value], program);
}

}  // namespace npuforge::vivante
