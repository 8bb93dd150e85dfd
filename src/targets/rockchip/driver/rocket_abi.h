// The ioctls of Linux's rocket driver. Debian ships no header for them.
#pragma once

#include <sys/ioctl.h>

#include <cstdint>

namespace npuforge::rockchip::rocket {

struct CreateBuffer {
  uint32_t size;
  uint32_t handle;
  uint64_t address;  ///< private to the open file; 0 is as good as any other
  uint64_t map_offset;
};

/// Waits for the jobs that write the buffer, then hands it to the processor.
struct PrepareBuffer {
  uint32_t handle;
  uint32_t padding;
  int64_t deadline_nanoseconds;  ///< an absolute time on CLOCK_MONOTONIC
};

struct FinishBuffer {
  uint32_t handle;
  uint32_t padding;
};

struct Task {
  uint32_t address;
  uint32_t commands;  ///< with the trailer
};

/// Runs on one core of the kernel's choice, which starts each task itself and follows no link.
struct Job {
  uint64_t tasks;
  uint64_t read_handles;
  uint64_t written_handles;
  uint32_t task_count;
  uint32_t task_bytes = sizeof(Task);
  uint32_t read_count;
  uint32_t written_count;
};

struct Submit {
  uint64_t jobs;
  uint32_t job_count;
  uint32_t job_bytes = sizeof(Job);
  uint64_t padding;
};

constexpr uint32_t kCreateBuffer = _IOWR('d', 0x40, CreateBuffer);
constexpr uint32_t kSubmit = _IOW('d', 0x41, Submit);
constexpr uint32_t kPrepareBuffer = _IOW('d', 0x42, PrepareBuffer);
constexpr uint32_t kFinishBuffer = _IOW('d', 0x43, FinishBuffer);

}  // namespace npuforge::rockchip::rocket
