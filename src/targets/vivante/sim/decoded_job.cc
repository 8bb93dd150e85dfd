#include "targets/vivante/sim/decoded_job.h"

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "targets/vivante/hw/nn_descriptor.h"

namespace npuforge::vivante {
namespace {

uint64_t ring_bytes(int64_t field) { return static_cast<uint64_t>(field) << kRingShift; }

/// The bytes before the end of the ring.
uint64_t head_bytes(const Placement& place) {
  if (place.ring_size == 0) return place.bytes;
  return std::min(place.bytes, ring_bytes(place.ring_end) - place.start());
}

bool overlap(base::ByteView a, base::ByteView b) {
  constexpr std::less kBefore;
  return !a.empty() && !b.empty() && kBefore(a.data(), b.data() + b.size()) &&
         kBefore(b.data(), a.data() + a.size());
}

}  // namespace

uint64_t Placement::start() const {
  if (ring_size == 0 || address < ring_bytes(ring_end)) return address;
  if (ring_size > ring_end || address >= ring_bytes(ring_end + ring_size))
    base::reject("the address {:#x} lies outside its ring buffer", address);
  return address - ring_bytes(ring_size);
}

DecodedJob::Operand DecodedJob::locate(const runtime::Region& region, const Placement& place,
                                       std::string_view what) {
  Operand operand{region.from(place.start()).first(head_bytes(place))};
  if (operand.head.size() == place.bytes) return operand;
  const uint64_t size = ring_bytes(place.ring_size);
  const uint64_t end = ring_bytes(place.ring_end);
  if (place.bytes > size)
    base::reject("{} has {} bytes, but its ring buffer only {}", what, place.bytes, size);
  if (size > end - region.address) {
    base::reject("the ring buffer of {}, {} bytes up to {:#x}, lies outside the job's buffers",
                 what, size, end);
  }
  operand.tail = region.from(end - size).first(place.bytes - operand.head.size());
  return operand;
}

void DecodedJob::bind(const runtime::SimulatedMemory& memory, const Placement& input,
                      const Placement& output) {
  input_ =
      locate(memory.readable(input.start(), head_bytes(input), "the input"), input, "the input");
  output_region_ = &memory.writable(output.start(), head_bytes(output), "the output");
  output_ = locate(*output_region_, output, "the output");
  for (const base::ByteView read : {input_.head, input_.tail}) {
    if (overlap(read, output_.head) || overlap(read, output_.tail))
      base::reject("an output that overlaps the input is not modelled");
  }
}

uint8_t* DecodedJob::Operand::join(uint8_t* staging) const {
  if (tail.empty()) return head.data();
  std::ranges::copy(tail, std::ranges::copy(head, staging).out);
  return staging;
}

void DecodedJob::run(uint8_t* staging) const {
  // The output is fetched too, since its gaps hold the rows that other jobs made.
  uint8_t* output = output_.join(staging + input_.staged_bytes());
  kernel->run(input_.join(staging), output);
  if (!output_.tail.empty()) {
    std::copy_n(output, output_.head.size(), output_.head.data());
    std::copy_n(output + output_.head.size(), output_.tail.size(), output_.tail.data());
  }
  ++*output_region_->writes;
}

}  // namespace npuforge::vivante
