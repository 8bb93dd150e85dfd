#include "stand_in_etnaviv.h"

#include <cerrno>
#include <ctime>
#include <utility>

#include "targets/vivante/hw/commands.h"
#include "targets/vivante/sim/simulator.h"

namespace npuforge::vivante {
namespace {

constexpr uint32_t kNpuPipe = 1;
constexpr uint32_t kSoftpinStart = 0x1B;
constexpr uint32_t kCpuFini = 0x40086445;
constexpr uint32_t kWaitFence = 0x40206447;

/// Seconds and nanoseconds of CLOCK_MONOTONIC, in the next minute.
bool is_deadline(const uint8_t* time) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t ahead = base::load<int64_t>(time) - now.tv_sec;
  return ahead > 0 && ahead <= 60 && base::load<uint64_t>(time + 8) < 1000000000;
}

}  // namespace

StandInEtnaviv::StandInEtnaviv()
    : StandInKernel("/dev/dri/renderD129", "etnaviv"),
      parameters{{1, 0x8000},        {2, 0x7120},  {kSoftpinStart, 0x400000},
                 {0x1C, 0x45080009}, {0x1D, 0x88}, {0x1E, 0}} {
  files["/sys/class/drm/renderD129/device/uevent"] = "DRIVER=etnaviv\n";
  files["/sys/bus/platform/devices/ff100000.npu/modalias"] = "of:NnpuT(null)Cvivante,gc\n";
}

int StandInEtnaviv::driver_ioctl(uint32_t request, uint8_t* argument) {
  switch (request) {
    case 0xC0106440:
      return get_parameter(argument);
    case 0xC0106442:
      return create(argument);
    case 0xC0106443:
      if (!find_object(u32(argument, 0)) || u32(argument, 4) != 0)
        return refuse("GEM_INFO's fields");
      base::store(argument + 8, map_offset(u32(argument, 0)));
      return 0;
    case 0x40186444:
      return begin_access(argument);
    case kCpuFini:
      return end_access(argument);
    case 0xC0486446:
      return submit(argument);
    case kWaitFence:
      return wait(argument);
    default:
      return refuse("an unknown request");
  }
}

void StandInEtnaviv::freed(const uint8_t* argument) {
  const uint32_t handle = u32(argument, 0);
  if (accesses_.erase(handle) != 0) refuse("a freed buffer is still the processor's");
  pinned_.erase(handle);
  // Linux keeps the buffer until its jobs end, but nobody wants their results.
  std::erase_if(pending_, [&](const auto& job) { return job.second.handles.contains(handle); });
}

bool StandInEtnaviv::failed(uint32_t request, const uint8_t* argument) {
  // What the processor wrote is lost, but it may ask for the buffer again.
  if (request == kCpuFini) accesses_.erase(u32(argument, 0));
  if (request == kWaitFence) pending_.at(u32(argument, 4)).was_awaited = true;
  return true;
}

int StandInEtnaviv::get_parameter(uint8_t* argument) {
  const uint32_t pipe = u32(argument, 0);
  if (pipe > 3) return refuse("there are four pipes");
  if (pipe > kNpuPipe) return -ENXIO;
  if (!parameters.contains(u32(argument, 4))) return -EINVAL;
  base::store<uint64_t>(argument + 8, pipe == kNpuPipe ? parameters[u32(argument, 4)] : 0x7000);
  return 0;
}

int StandInEtnaviv::create(uint8_t* argument) {
  const uint32_t flags = u32(argument, 8);
  if (u64(argument, 0) == 0 || (flags != 0x10000 && flags != 0x20000))
    return refuse("GEM_NEW's size and caching");
  base::store(argument + 12, create_object(u64(argument, 0)));
  return 0;
}

int StandInEtnaviv::begin_access(const uint8_t* argument) {
  Object* object = find_object(u32(argument, 0));
  const uint32_t access = u32(argument, 4);
  if (!object || access < 1 || access > 3 || !is_deadline(argument + 8))
    return refuse("GEM_CPU_PREP's fields");
  uint32_t last_user = 0;
  for (const auto& [fence, job] : pending_) {
    if (!job.handles.contains(u32(argument, 0))) continue;
    if (!job.was_awaited)
      return refuse("the processor touches a buffer before it has waited for the job");
    last_user = fence;
  }
  if (const int error = run_until(last_user)) return error;
  if (!accesses_.emplace(u32(argument, 0), access).second) return refuse("GEM_CPU_PREP twice");
  std::ranges::copy(object->for_device, object->for_processor.begin());
  return 0;
}

int StandInEtnaviv::end_access(const uint8_t* argument) {
  Object* object = find_object(u32(argument, 0));
  const auto access = accesses_.extract(u32(argument, 0));
  if (!object || !access || u32(argument, 4) != 0)
    return refuse("GEM_CPU_FINI without GEM_CPU_PREP");
  if ((access.mapped() & 2) != 0)
    std::ranges::copy(object->for_processor, object->for_device.begin());
  std::ranges::fill(object->for_processor, 0xA5);
  return 0;
}

int StandInEtnaviv::list_buffer(const uint8_t* entry, Pending& job) {
  const uint32_t access = u32(entry, 0);
  const uint32_t handle = u32(entry, 4);
  const uint64_t address = u64(entry, 8);
  Object* object = find_object(handle);
  if (!object || access < 1 || access > 3) return refuse("a submitted buffer's handle and flags");
  if (accesses_.contains(handle)) return refuse("a submitted buffer is still the processor's");
  const uint64_t end = address + object->for_device.size();
  if (address % 4096 != 0 || address < parameters[kSoftpinStart] || end > uint64_t{1} << 32) {
    return refuse("a softpin address is a page between the start and 4 GiB");
  }
  if (pinned_.try_emplace(handle, address).first->second != address)
    return refuse("a buffer has moved");
  for (const runtime::Region& other : job.regions) {
    if (address < other.address + other.bytes.size() && other.address < end)
      return refuse("buffers overlap");
  }
  job.handles.insert(handle);
  job.regions.push_back({address, object->for_device, (access & 2) != 0, &object->writes});
  return 0;
}

int StandInEtnaviv::submit(uint8_t* argument) {
  const uint32_t size = u32(argument, 20);
  if (u32(argument, 4) != kNpuPipe || u32(argument, 8) != 0)
    return refuse("GEM_SUBMIT's pipe and state");
  if (u32(argument, 16) != 0 || u32(argument, 48) != 8)
    return refuse("softpin, without relocations");
  if (u64(argument, 64) != 0) return refuse("no performance requests, and zero padding");
  if (size % 4 != 0 || size > 128 * 1024) return refuse("a stream is whole words, at most 128 KiB");

  const auto* stream = base::load<const uint8_t*>(argument + 40);
  Pending job{{stream, stream + size}};
  if (fence_ == 0 && job.stream != CommandWriter::initial_stream())
    return refuse("the initial stream comes first");
  for (uint32_t i = 0; i < u32(argument, 12); ++i) {
    if (const int error = list_buffer(base::load<const uint8_t*>(argument + 24) + 16 * i, job))
      return error;
  }
  pending_[++fence_] = std::move(job);
  base::store(argument, fence_);
  return 0;
}

int StandInEtnaviv::wait(const uint8_t* argument) {
  const uint32_t fence = u32(argument, 4);
  if (u32(argument, 0) != kNpuPipe || fence == 0 || fence > fence_ || u64(argument, 8) != 0 ||
      !is_deadline(argument + 16)) {
    return refuse("WAIT_FENCE's fields");
  }
  if (pending_.contains(fence)) pending_[fence].was_awaited = true;
  return run_until(fence);
}

int StandInEtnaviv::run_until(uint32_t fence) {
  while (!pending_.empty() && pending_.begin()->first <= fence) {
    if (hangs) return -ETIMEDOUT;
    const Pending job = std::move(pending_.extract(pending_.begin()).mapped());
    const runtime::SimulatedMemory memory(job.regions);
    if (other_npu) {
      other_npu(job.stream, memory);
    } else {
      simulate(*simulated, job.stream, memory, workspace_)->execute();
    }
  }
  return 0;
}

}  // namespace npuforge::vivante
