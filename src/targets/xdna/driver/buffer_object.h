#pragma once

#include <cstdint>

#include "base/bytes.h"
#include "runtime/drm_node.h"
#include "targets/xdna/device/device.h"
#include "targets/xdna/driver/amdxdna_abi.h"

namespace npuforge::xdna {

/// Memory of the kernel's, mapped into this process. The node must outlive it.
class BufferObject final : public DeviceBuffer {
 public:
  /// Of any type but kInHeap. It starts zeroed.
  BufferObject(const runtime::DrmNode& node, amdxdna::ObjectType type, size_t size);
  /// A part of `heap`, which must outlive it. It holds whatever the heap held there.
  BufferObject(BufferObject& heap, size_t size);

  uint32_t handle() const { return object_.handle(); }
  /// As a command names it.
  uint64_t address() const { return address_; }

  base::ByteSpan bytes() override { return bytes_; }
  void sync_to_device() override;
  void sync_from_device() override { sync_to_device(); }

 private:
  amdxdna::GetObjectInfo create(amdxdna::ObjectType type, size_t size);

  runtime::DrmBuffer object_;  ///< a part of the heap has no mapping of its own
  uint64_t address_ = 0;
  base::ByteSpan bytes_;
};

}  // namespace npuforge::xdna
