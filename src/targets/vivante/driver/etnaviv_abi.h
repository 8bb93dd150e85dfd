// The ioctls of Linux's etnaviv driver. Debian ships no header for them.
#pragma once

#include <sys/ioctl.h>

#include <cstdint>

namespace npuforge::vivante::etnaviv {

constexpr uint32_t kPipes = 4;

/// An absolute time on CLOCK_MONOTONIC.
struct Deadline {
  int64_t seconds;
  int64_t nanoseconds;
};

enum class Parameter : uint32_t {
  kModel = 1,
  kRevision = 2,
  kSoftpinStart = 0x1B,
  kProduct = 0x1C,
  kCustomer = 0x1D,
};
constexpr uint64_t kNoSoftpin = ~uint64_t{0};

struct GetParam {
  uint32_t pipe;
  Parameter parameter;
  uint64_t value;
};

constexpr uint32_t kWriteCombined = 0x20000;

struct GemNew {
  uint64_t size;
  uint32_t flags;
  uint32_t handle;
};

struct GemInfo {
  uint32_t handle;
  uint32_t padding;
  uint64_t map_offset;
};

/// For GemCpuPrep and SubmittedBuffer alike.
constexpr uint32_t kRead = 1;
constexpr uint32_t kWrite = 2;

struct GemCpuPrep {
  uint32_t handle;
  uint32_t access;
  Deadline deadline;
};

struct GemCpuFini {
  uint32_t handle;
  uint32_t flags;
};

struct SubmittedBuffer {
  uint32_t access;
  uint32_t handle;
  uint64_t address;
};

/// We choose the buffers' addresses. Descriptors hold addresses, which the kernel cannot patch.
constexpr uint32_t kSoftpin = 8;

struct GemSubmit {
  uint32_t fence;
  uint32_t pipe;
  uint32_t exec_state;
  uint32_t buffer_count;
  uint32_t relocation_count;
  uint32_t stream_bytes;
  uint64_t buffers;
  uint64_t relocations;
  uint64_t stream;
  uint32_t flags;
  int32_t fence_file;
  uint64_t performance_requests;
  uint32_t performance_request_count;
  uint32_t padding;
};

struct WaitFence {
  uint32_t pipe;
  uint32_t fence;
  uint32_t flags;
  uint32_t padding;
  Deadline deadline;
};

constexpr uint32_t kGetParam = _IOWR('d', 0x40, GetParam);
constexpr uint32_t kGemNew = _IOWR('d', 0x42, GemNew);
constexpr uint32_t kGemInfo = _IOWR('d', 0x43, GemInfo);
constexpr uint32_t kGemCpuPrep = _IOW('d', 0x44, GemCpuPrep);
constexpr uint32_t kGemCpuFini = _IOW('d', 0x45, GemCpuFini);
constexpr uint32_t kGemSubmit = _IOWR('d', 0x46, GemSubmit);
constexpr uint32_t kWaitFence = _IOW('d', 0x47, WaitFence);

}  // namespace npuforge::vivante::etnaviv
