#include "stand_in_rknpu.h"

#include <cerrno>

#include "base/arithmetic.h"
#include "base/error.h"

namespace npuforge::rockchip {
namespace {

constexpr uint32_t kMemDestroy = 0xC0106444;
constexpr uint32_t kCacheable = 2;
constexpr uint32_t kKernelMapping = 8;
constexpr uint64_t kRecordBytes = 40;

constexpr uint64_t kFirstObjectAddress = 0xFFFFFF80'00000000;
uint64_t object_address_of(uint32_t handle) { return kFirstObjectAddress + handle; }

}  // namespace

StandInRknpu::StandInRknpu()
    : StandInRk3588("/dev/dri/renderD129", "rknpu", kMemDestroy, 0xC0000000) {
  files["/sys/class/drm/renderD129/device/uevent"] = "DRIVER=RKNPU\n";
  files[kModalias] = "of:NnpuT(null)Crockchip,rk3588-rknpu\n";
}

int StandInRknpu::driver_ioctl(uint32_t request, uint8_t* argument) {
  switch (request) {
    case 0xC0686441:
      return submit(argument);
    case 0xC0306442:
      return create(argument);
    case 0xC0106443:
      if (!find_object(u32(argument, 0)) || u32(argument, 4) != 0)
        return refuse("MEM_MAP's fields");
      base::store(argument + 8, map_offset(u32(argument, 0)));
      return 0;
    case 0xC0206445:
      return synchronize(argument);
    default:
      return refuse("an unknown request");
  }
}

void StandInRknpu::freed(const uint8_t* argument) {
  if (u32(argument, 4) != 0 || u64(argument, 8) != object_address_of(u32(argument, 0)))
    refuse("MEM_DESTROY's fields");
  flags_.erase(u32(argument, 0));
  StandInRk3588::freed(argument);
}

uint32_t StandInRknpu::handle_with(uint64_t object_address, uint32_t flag) {
  const auto handle = static_cast<uint32_t>(object_address);
  const bool exists = object_address == object_address_of(handle) && flags_.contains(handle);
  return exists && (flags_[handle] & flag) != 0 ? handle : 0;
}

int StandInRknpu::create(uint8_t* argument) {
  const uint32_t flags = u32(argument, 4);
  if (u32(argument, 0) != 0 || (flags & ~0x42FU) != 0 || u64(argument, 8) == 0 ||
      u64(argument, 32) != 0 || u64(argument, 40) != 0) {
    return refuse("MEM_CREATE's fields");
  }
  const uint32_t handle = create_buffer(u64(argument, 8));
  flags_[handle] = flags;
  // The kernel clears pages only when asked, and through the processor's cache.
  Object& object = *find_object(handle);
  std::ranges::fill(object.for_device, 0xA5);
  std::ranges::fill(object.for_processor, (flags & 0x20) != 0 ? 0 : 0xA5);
  base::store(argument, handle);
  base::store(argument + 16, object_address_of(handle));
  base::store(argument + 24, placements().at(handle).address);
  return 0;
}

int StandInRknpu::synchronize(const uint8_t* argument) {
  const uint32_t direction = u32(argument, 0);
  Object* object = find_object(handle_with(u64(argument, 8), kCacheable));
  if (!object || direction < 1 || direction > 3 || u32(argument, 4) != 0)
    return refuse("MEM_SYNC needs a cacheable object and a direction");
  if (u64(argument, 16) != 0 || u64(argument, 24) != object->for_device.size())
    return refuse("this stand-in synchronises only whole buffers");
  if ((direction & 1) != 0) copy_to_device(*object);
  if ((direction & 2) != 0) copy_to_processor(*object);
  return 0;
}

int StandInRknpu::submit(uint8_t* argument) {
  const uint32_t flags = u32(argument, 0);
  if (flags != 1 && flags != 5) return refuse("SUBMIT blocks, in PC mode");
  if (u32(argument, 4) < 100 || u32(argument, 12) == 0)
    return refuse("SUBMIT needs a time-out and a number of tasks");
  if (u64(argument, 32) != 0 || u64(argument, 40) != 0)
    return refuse("SUBMIT's domain and base address are 0");
  const Object* tasks = find_object(handle_with(u64(argument, 24), kKernelMapping));
  if (!tasks) return refuse("the task buffer needs a kernel mapping");
  if (u32(argument, 56) == 0) base::store(argument + 56, 1U << next_core_++ % 3);
  const uint32_t mask = u32(argument, 56);
  if (mask > 7 || mask == 5 || mask == 6) return refuse("a core mask that never starts");
  if (hangs) return -ETIMEDOUT;

  std::string summary = flags == 1 ? " unbanked" : "";
  for (int core = 2; core >= 0; --core) {
    if ((mask >> core & 1) == 0) continue;
    const uint8_t* range = argument + 64 + 8 * (core + (mask == 7 ? 2 : 0));
    const uint64_t offset = u32(range, 0) * kRecordBytes;
    const uint64_t count = u32(range, 4);
    if (count == 0 || count > 4095 ||
        !base::fits(offset, count * kRecordBytes, tasks->for_processor.size())) {
      return refuse("each core needs 1 to 4,095 tasks of the task buffer");
    }
    const base::ByteView records(&tasks->for_processor[offset], count * kRecordBytes);
    if (const int error = run_range(core, records, flags == 5)) return error;
    summary.insert(0, fmt::format(" {}:{}", core, count));
  }
  if (lists_submits) submits.push_back(summary.substr(1));
  base::store(argument + 16, u32(argument, 12));
  return 0;
}

/// Like the kernel, this reads only the first record and the last one's interrupt mask.
int StandInRknpu::run_range(int core, base::ByteView records, bool ping_pong) {
  std::vector<runtime::Region> regions;
  for (const auto& [handle, placement] : placements()) regions.push_back(region(handle, true));
  const runtime::SimulatedMemory memory(std::move(regions));

  uint64_t address = u64(records.data(), 32);
  uint64_t pairs = (u32(records.data(), 24) + 4 + 1) / 2;
  for (uint64_t left = records.size() / kRecordBytes; left > 0; --left) {
    const std::optional<Ending> ending = run_task(core, address, pairs, memory);
    if (!ending) return refuse("a task's length must reach its start word");
    if (ending->loaded_table && ping_pong) return refuse("tables go without ping-pong");
    if (left > 1 && ending->link >> 48 != 0x0101) return refuse("the tasks of a range are linked");
    const uint32_t interrupts_raised = (ending->units & 0x20) != 0 ? 0xC00 : 0x300;
    if (left == 1 && u32(records.last(kRecordBytes).data(), 12) != interrupts_raised)
      return refuse("the last record's interrupt mask suits the last task");
    address = static_cast<uint32_t>(ending->link >> 16);
    pairs = static_cast<uint16_t>(ending->amount >> 16) + 1;
  }
  return 0;
}

}  // namespace npuforge::rockchip
