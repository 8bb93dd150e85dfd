// The ioctls of Linux's amdxdna driver. Debian 12 ships no header for them.
#pragma once

#include <sys/ioctl.h>

#include <cstdint>

namespace npuforge::xdna::amdxdna {

/// The firmware sees this much host memory, through a window that is aligned to its size.
constexpr uint64_t kHeapBytes = 64 << 20;
constexpr uint64_t kNoAddress = ~uint64_t{0};

enum class ObjectType : uint32_t {
  kShared = 1,   ///< for the array's DMAs
  kHeap = 2,     ///< one for each open file
  kInHeap = 3,   ///< for the firmware
  kCommand = 4,  ///< for the kernel, which reads it through the processor's caches
};

struct CreateObject {
  uint64_t flags;
  uint64_t user_pages;
  uint64_t size;
  ObjectType type;
  uint32_t handle;
};

struct GetObjectInfo {
  uint64_t extensions[2];
  uint32_t handle;
  uint32_t padding;
  uint64_t map_offset;
  uint64_t host_address;
  uint64_t device_address;  ///< kNoAddress if the NPU uses the process's own addresses
};

/// Writes the processor's cache lines back and drops them, which serves both directions.
struct SyncObject {
  uint32_t handle;
  /// Always 0: the other value also asks the firmware for a debug buffer, and fails for any other.
  uint32_t direction;
  uint64_t offset;
  uint64_t size;
};

/// Hints for the choice of clock; zeros ask for nothing.
struct QualityOfService {
  uint32_t hints[6];
};

struct CreateContext {
  uint64_t extensions[2];
  uint64_t quality_of_service;
  uint32_t queue_handle;
  uint32_t log_handle;
  uint32_t operations_per_cycle;
  uint32_t compute_tiles;
  uint32_t memory_bytes;
  uint32_t doorbell;
  uint32_t handle;
  uint32_t timeline;  ///< a DRM sync object, which the caller has to destroy
};

struct DestroyContext {
  uint32_t handle;
  uint32_t padding;
};

/// A list of one compute unit: a PDI, which the firmware applies before the unit's first command.
struct ComputeUnits {
  uint16_t count = 1;
  uint16_t padding[3];
  uint32_t pdi_handle;
  uint8_t functional;
  uint8_t more_padding[3];
};

struct ConfigureContext {
  uint32_t handle;
  uint32_t parameter;  ///< 0: compute units
  uint64_t value;
  uint32_t value_bytes;
  uint32_t padding;
};

struct Execute {
  uint64_t extensions[2];
  uint32_t context;
  uint32_t type;
  uint64_t command_handle;  ///< with a count of one, the handle itself
  uint64_t object_handles;
  uint32_t command_count = 1;
  uint32_t object_count;
  uint64_t point;  ///< of the context's timeline, at which the command has ended
};

struct FirmwareVersion {
  uint32_t major;
  uint32_t minor;
  uint32_t patch;
  uint32_t build;
};

struct GetFirmwareVersion {
  uint32_t parameter = 8;
  uint32_t bytes = sizeof(FirmwareVersion);
  uint64_t version;
};

constexpr uint32_t kCreateContext = _IOWR('d', 0x40, CreateContext);
constexpr uint32_t kDestroyContext = _IOWR('d', 0x41, DestroyContext);
constexpr uint32_t kConfigureContext = _IOWR('d', 0x42, ConfigureContext);
constexpr uint32_t kCreateObject = _IOWR('d', 0x43, CreateObject);
constexpr uint32_t kGetObjectInfo = _IOWR('d', 0x44, GetObjectInfo);
constexpr uint32_t kSyncObject = _IOWR('d', 0x45, SyncObject);
constexpr uint32_t kExecute = _IOWR('d', 0x46, Execute);
constexpr uint32_t kGetInfo = _IOWR('d', 0x47, GetFirmwareVersion);

}  // namespace npuforge::xdna::amdxdna
