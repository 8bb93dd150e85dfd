#include "targets/xdna/driver/buffer_object.h"

#include "base/arithmetic.h"
#include "base/error.h"

namespace npuforge::xdna {
namespace {

using amdxdna::ObjectType;

constexpr size_t kPageBytes = 4096;

}  // namespace

BufferObject::BufferObject(const runtime::DrmNode& node, ObjectType type, size_t size)
    : BufferObject(node) {
  const amdxdna::GetObjectInfo info = create(type, size);
  mapping_ = type == ObjectType::kHeap
                 ? node_.map_aligned(info.map_offset, size)
                 : node_.map(info.map_offset, base::round_up(size, kPageBytes));
  bytes_ = mapping_.first(size);
  if (address_ == amdxdna::kNoAddress) address_ = amdxdna::pointer_to(mapping_.data());
}

BufferObject::BufferObject(BufferObject& heap, size_t size) : BufferObject(heap.node_) {
  create(ObjectType::kInHeap, size);
  if (!base::fits(address_ - heap.address_, size, heap.bytes_.size()))
    base::fail("{}: the kernel put a buffer at {:#x}, outside its heap", node_.path(), address_);
  bytes_ = heap.bytes_.subspan(address_ - heap.address_, size);
}

BufferObject::~BufferObject() {
  if (!mapping_.empty()) node_.unmap(mapping_);
  if (handle_ != 0) node_.close_handle(handle_);
}

void BufferObject::sync_to_device() {
  amdxdna::SyncObject request{.handle = handle_, .size = bytes_.size()};
  node_.call(amdxdna::kSyncObject, &request, "SYNC_BO");
}

amdxdna::GetObjectInfo BufferObject::create(ObjectType type, size_t size) {
  amdxdna::CreateObject request{.size = base::round_up(size, kPageBytes), .type = type};
  node_.call(amdxdna::kCreateObject, &request, fmt::format("CREATE_BO of {} bytes", size));
  handle_ = request.handle;
  amdxdna::GetObjectInfo info{.handle = handle_};
  node_.call(amdxdna::kGetObjectInfo, &info, "GET_BO_INFO");
  address_ = info.device_address;
  return info;
}

}  // namespace npuforge::xdna
