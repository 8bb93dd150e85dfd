#include "targets/rockchip/driver/mapped_buffer.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"

namespace npuforge::rockchip {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr uint64_t kAddressSpaceBytes = uint64_t{1} << 32;

}  // namespace

MappedBuffer::MappedBuffer(std::shared_ptr<const runtime::DrmNode> node, size_t size)
    : node_(std::move(node)), object_(*node_), size_(size) {
  if (size > kAddressSpaceBytes - kPageBytes)
    base::fail("{}: the NPU's 4 GiB of addresses have no room for {} bytes", node_->path(), size);
}

uint32_t MappedBuffer::page_bytes() const {
  return base::round_up(std::max<uint64_t>(size_, 1), kPageBytes);
}

void MappedBuffer::own(uint32_t handle, uint64_t address, std::function<void()> release) {
  object_.own(handle, std::move(release));
  address_ = address;
  if (!base::fits(address, size_, kAddressSpaceBytes)) {
    base::fail(
        "{}: the kernel put a buffer at {:#x}, beyond the NPU's 32-bit addresses; enable "
        "the NPU's IOMMU in the device tree",
        node_->path(), address);
  }
}

}  // namespace npuforge::rockchip
