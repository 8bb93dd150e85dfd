#include "stand_in_rocket.h"

#include <algorithm>
#include <cerrno>
#include <ctime>

namespace npuforge::rockchip {
namespace {

constexpr uint32_t kFinishBuffer = 0x40086443;

/// Nanoseconds of CLOCK_MONOTONIC, in the next minute.
bool is_deadline(int64_t time) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t ahead = time / 1'000'000'000 - now.tv_sec;
  return ahead > 0 && ahead <= 60;
}

}  // namespace

StandInRocket::StandInRocket() : StandInRk3588("/dev/accel/accel0", "rocket", kGemClose, 0) {
  files["/sys/class/accel/accel0/device/uevent"] = "MODALIAS=platform:rknn\n";
  files[kModalias] = "of:NnpuT(null)Crockchip,rk3588-rknn-core\n";
}

int StandInRocket::driver_ioctl(uint32_t request, uint8_t* argument) {
  switch (request) {
    case 0xC0186440:
      return create(argument);
    case 0x40186441:
      return submit(argument);
    case 0x40106442:
      return begin_access(argument);
    case kFinishBuffer:
      return end_access(argument);
    default:
      return refuse("an unknown request");
  }
}

void StandInRocket::freed(const uint8_t* argument) {
  const uint32_t handle = u32(argument, 0);
  if (held_.erase(handle) != 0) refuse("a freed buffer is still the processor's");
  // Linux keeps the buffer until its jobs end, but nobody wants their results.
  std::erase_if(queue_, [&](const Pending& job) { return job.is_written.contains(handle); });
  StandInRk3588::freed(argument);
}

bool StandInRocket::failed(uint32_t request, const uint8_t* argument) {
  // What the processor wrote is lost, but it may ask for the buffer again.
  if (request == kFinishBuffer) held_.extract(u32(argument, 0));
  return true;
}

int StandInRocket::create(uint8_t* argument) {
  if (u32(argument, 0) == 0) return refuse("CREATE_BO needs a size");
  const uint32_t handle = create_buffer(u32(argument, 0));
  base::store(argument + 4, handle);
  base::store(argument + 8, placements().at(handle).address);
  base::store(argument + 16, map_offset(handle));
  return 0;
}

int StandInRocket::submit(const uint8_t* argument) {
  if (u32(argument, 12) != 40 || u64(argument, 16) != 0) return refuse("SUBMIT's fields");
  for (uint32_t job = 0; job < u32(argument, 8); ++job) {
    if (const int error = queue(base::load<const uint8_t*>(argument) + 40 * job)) return error;
  }
  return 0;
}

int StandInRocket::queue(const uint8_t* job) {
  if (u32(job, 24) == 0 || u32(job, 28) != 8) return refuse("a job has tasks of 8 bytes");
  Pending pending;
  for (uint32_t index = 0; index < u32(job, 24); ++index) {
    const uint8_t* task = base::load<const uint8_t*>(job) + 8 * index;
    if (u32(task, 0) % 16 != 0 || u32(task, 4) == 0) return refuse("a task's address and words");
    pending.tasks.emplace_back(u32(task, 0), u32(task, 4));
  }
  for (const bool written : {false, true}) {
    const auto* handles = base::load<const uint8_t*>(job + (written ? 16 : 8));
    for (uint32_t index = 0; index < u32(job, written ? 36 : 32); ++index) {
      const uint32_t handle = u32(handles, 4 * index);
      if (!find_object(handle) || !pending.is_written.emplace(handle, written).second)
        return refuse("a job lists each handle once");
      if (written && held_.contains(handle)) return refuse("an output is still the processor's");
    }
  }
  queue_.push_back(std::move(pending));
  return 0;
}

int StandInRocket::begin_access(const uint8_t* argument) {
  const uint32_t handle = u32(argument, 0);
  Object* object = find_object(handle);
  if (!object || u32(argument, 4) != 0 || !is_deadline(u64(argument, 8)))
    return refuse("PREP_BO's fields");
  const auto writes_it = [&](const Pending& job) {
    return job.is_written.contains(handle) && job.is_written.at(handle);
  };
  while (std::ranges::any_of(queue_, writes_it)) {
    if (hangs) return -ETIMEDOUT;
    const Pending job = std::move(queue_.front());
    queue_.pop_front();
    if (const int error = run(job)) return error;
  }
  copy_to_processor(*object);
  held_.insert(handle);
  return 0;
}

int StandInRocket::end_access(const uint8_t* argument) {
  Object* object = find_object(u32(argument, 0));
  if (!object || u32(argument, 4) != 0 || !held_.extract(u32(argument, 0)))
    return refuse("FINI_BO without PREP_BO");
  copy_to_device(*object);
  return 0;
}

int StandInRocket::run(const Pending& job) {
  std::vector<runtime::Region> regions;
  for (const auto& [handle, written] : job.is_written) regions.push_back(region(handle, written));
  const runtime::SimulatedMemory memory(std::move(regions));
  const int core = next_core_++ % 3;
  for (size_t index = 0; index < std::min(job.tasks.size(), tasks_per_job); ++index) {
    const auto [address, words] = job.tasks[index];
    const std::optional<Ending> ending = run_task(core, address, (words + 1) / 2, memory);
    if (!ending) return refuse("a task's words include its trailer");
    if ((ending->units & 0x08) == 0 && !notices_pooling) break;
  }
  return 0;
}

}  // namespace npuforge::rockchip
