#include <algorithm>
#include <map>

#include "api/compare/accesses.h"
#include "targets/rockchip/hw/geometry.h"
#include "targets/rockchip/hw/job.h"

namespace npuforge::api {
namespace {

using namespace rockchip;

constexpr auto kAtom = static_cast<int64_t>(kAtomBytes);

/// From a cube's first byte to the start of its last surface.
int64_t reach(int64_t channels, int64_t precision, int64_t surface_pitch) {
  const auto surfaces = surfaces_of(channels, static_cast<Precision>(precision));
  return (static_cast<int64_t>(surfaces) - 1) * surface_pitch;
}

/// The bytes that are written from a register's address on, or 0 if it is no destination.
int64_t written_bytes(const RegisterValues& task, uint16_t offset) {
  if (offset == dpu::destination.offset) {
    return reach(task[dpu::writer_channels], task[dpu::output_precision],
                 task[dpu::surface_pitch]) +
           task[dpu::writer_height] * task[dpu::writer_width] * kAtom;
  }
  if (offset != ppu::destination.offset) return 0;
  return reach(task[ppu::output_channels], task[ppu::precision], task[ppu::surface_pitch]) +
         task[ppu::output_height] * task[ppu::output_width] * kAtom;
}

/// Enough to touch every surface, and so each part of a concatenation.
int64_t read_bytes(const RegisterValues& task, uint16_t offset) {
  if (offset == cna::feature_address.offset && !task.is_set(cna::packed_input)) {
    const int64_t atoms =
        cna::surface_stride.bits(task[cna::line_stride] + task[cna::surface_stride]);
    return 1 + reach(task[cna::channels], task[cna::input_precision], atoms * kAtom);
  }
  if (offset == dpu_rdma::source.offset) {
    const int64_t surface = task[dpu_rdma::width] * task[dpu_rdma::height] * kAtom;
    return 1 + reach(task[dpu_rdma::channels], task[dpu_rdma::input_precision],
                     std::max(surface, task[dpu_rdma::ew_surface_pitch]));
  }
  if (offset != ppu_rdma::source.offset) return 1;
  return 1 + reach(task[ppu_rdma::channels], task[ppu::precision], task[ppu_rdma::surface_pitch]);
}

/// The tiles of a tensor interleave, since each has some rows of every surface.
void join_tiles(std::vector<Range>& ranges) {
  std::ranges::sort(ranges, {}, [](const Range& range) { return range.start.offset; });
  std::vector<Range> joined;
  for (const Range& range : ranges) {
    if (joined.empty() || joined.back().start.offset + joined.back().bytes < range.start.offset)
      joined.push_back(range);
    Range& last = joined.back();
    last.bytes = std::max(last.bytes, range.start.offset + range.bytes - last.start.offset);
  }
  ranges = std::move(joined);
}

}  // namespace

std::vector<LayerMoment> rockchip_moments(
    const runtime::Program& program, const runtime::DeviceJob& job,
    std::span<const std::vector<runtime::Relocation>> relocations) {
  const runtime::BufferId commands = relocations[job.commands].front().target.buffer;
  const base::ByteView words = program.buffers[commands].contents.view();
  std::map<uint64_t, runtime::Location> targets;
  for (const runtime::Relocation& relocation : relocations[commands])
    targets[relocation.site.offset - Command::kValueOffset] = relocation.target;

  std::vector<LayerMoment> moments;
  for (const auto& [list, task] :
       Job::decode(program.buffers[job.commands].contents.view()).serial_order()) {
    const size_t layer = task.node & ((1U << Task::kSourceBits) - 1);
    if (moments.empty() || moments.back().layer != layer) moments.push_back({layer});
    RegisterValues values;
    std::vector<std::pair<uint16_t, runtime::Location>> addresses;
    for (size_t i = 0; i < task.commands; ++i) {
      const uint64_t site = task.commands_offset + i * Command::kBytes;
      const Command command = Command::decode(base::load<uint64_t>(&words[site]));
      values.words[register_index(command.offset)] = command.value;
      const auto target = targets.find(site);
      if (target != targets.end() && std::ranges::count(job.writes, target->second.buffer) > 0)
        addresses.emplace_back(command.offset, target->second);
    }
    Moment& moment = moments.back().moment;
    for (const auto& [offset, location] : addresses) {
      if (const auto bytes = static_cast<uint64_t>(written_bytes(values, offset))) {
        moment.writes.push_back({location, bytes});
      } else {
        moment.reads.push_back({location, static_cast<uint64_t>(read_bytes(values, offset))});
      }
    }
  }
  for (LayerMoment& each : moments) join_tiles(each.moment.writes);
  return moments;
}

}  // namespace npuforge::api
