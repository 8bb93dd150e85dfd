#pragma once

#include <memory>

#include "runtime/device.h"
#include "runtime/drm_node.h"

namespace npuforge::rockchip {

/// A buffer whose device address the kernel chooses. A subclass creates the kernel's object.
class MappedBuffer : public runtime::DeviceBuffer {
 public:
  uint32_t handle() const { return object_.handle(); }
  uint64_t address() const override { return address_; }
  base::ByteSpan bytes() override { return object_.pages().first(size_); }

 protected:
  MappedBuffer(std::shared_ptr<const runtime::DrmNode> node, size_t size);

  const runtime::DrmNode& node() const { return *node_; }
  /// What to ask the kernel for: whole pages, and at least one.
  uint32_t page_bytes() const;

  /// As in `DrmBuffer`. An Error if the NPU cannot reach `address`.
  void own(uint32_t handle, uint64_t address, std::function<void()> release = {});
  void map(uint64_t offset) { object_.map(offset, page_bytes()); }

 private:
  std::shared_ptr<const runtime::DrmNode> node_;
  runtime::DrmBuffer object_;
  size_t size_;
  uint64_t address_ = 0;
};

}  // namespace npuforge::rockchip
