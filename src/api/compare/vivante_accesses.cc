#include <algorithm>

#include "api/compare/accesses.h"
#include "targets/vivante/hw/tp_descriptor.h"

namespace npuforge::api {
namespace {

using runtime::Relocation;
using vivante::NnDescriptor;
using vivante::TpDescriptor;

/// So many bytes from where an address field of the descriptor points.
template <typename Descriptor>
Range range_at(std::span<const Relocation> relocations, std::string_view field, int64_t bytes) {
  const uint64_t site = field_named(Descriptor::format(), field).pieces[0].word * sizeof(uint32_t);
  const auto found = std::ranges::find(relocations, site, [](auto& it) { return it.site.offset; });
  return {found->target, static_cast<uint64_t>(bytes)};
}

Moment moment_of(const NnDescriptor& job, std::span<const Relocation> relocations) {
  const int64_t read = job.kernel_depth * job.input_plane_rows * job.input_row_bytes;
  const int64_t written = job.output_channels * job.output_plane_rows * job.output_row_bytes;
  return {{range_at<NnDescriptor>(relocations, "input_address", read)},
          {range_at<NnDescriptor>(relocations, "output_address", written)}};
}

/// The parts of a job write disjoint shares of one output, and the first part starts it.
void add_part(const TpDescriptor& part, std::span<const Relocation> relocations, Moment& moment) {
  const int64_t read =
      (part.planes - 1) * part.plane_bytes + (part.rows - 1) * part.row_bytes + part.columns;
  const int64_t written = part.output_planes() * part.output_rows() * part.output_columns();
  moment.reads.push_back(range_at<TpDescriptor>(relocations, "input_address", read));
  if (moment.writes.empty())
    moment.writes.push_back(range_at<TpDescriptor>(relocations, "output_address", 0));
  moment.writes[0].bytes += written;
}

}  // namespace

std::vector<Moment> vivante_moments(const runtime::Program& program, const runtime::DeviceJob& job,
                                    std::span<const std::vector<Relocation>> relocations) {
  std::vector<Moment> moments;
  bool more_parts = false;
  for (const Relocation& start : relocations[job.commands]) {
    const runtime::BufferId id = start.target.buffer;
    const base::ByteView bytes = program.buffers[id].contents.view();
    if (bytes.size() == NnDescriptor::format().written_words * sizeof(uint32_t)) {
      moments.push_back(moment_of(vivante::unpack<NnDescriptor>(bytes), relocations[id]));
      continue;
    }
    const auto part = vivante::unpack<TpDescriptor>(bytes);
    if (!more_parts) moments.emplace_back();
    add_part(part, relocations[id], moments.back());
    more_parts = part.no_flush != 0;
  }
  return moments;
}

}  // namespace npuforge::api
