#include "targets/xdna/driver/buffer_object.h"

#include "base/arithmetic.h"
#include "base/error.h"

namespace npuforge::xdna {
namespace {

using amdxdna::ObjectType;

constexpr size_t kPageBytes = 4096;

}  // namespace

BufferObject::BufferObject(const runtime::DrmNode& node, ObjectType type, size_t size)
    : object_(node) {
  const amdxdna::GetObjectInfo info = create(type, size);
  if (type == ObjectType::kHeap) {
    object_.map_aligned(info.map_offset, size);
  } else {
    object_.map(info.map_offset, base::round_up(size, kPageBytes));
  }
  bytes_ = object_.pages().first(size);
  if (address_ == amdxdna::kNoAddress) address_ = runtime::pointer_to(bytes_.data());
}

BufferObject::BufferObject(BufferObject& heap, size_t size) : object_(heap.object_.node()) {
  create(ObjectType::kInHeap, size);
  if (!base::fits(address_ - heap.address_, size, heap.bytes_.size()))
    base::fail("{}: the kernel put a buffer at {:#x}, outside its heap", object_.node().path(),
               address_);
  bytes_ = heap.bytes_.subspan(address_ - heap.address_, size);
}

void BufferObject::sync_to_device() {
  amdxdna::SyncObject request{.handle = handle(), .size = bytes_.size()};
  object_.node().call(amdxdna::kSyncObject, &request, "SYNC_BO");
}

amdxdna::GetObjectInfo BufferObject::create(ObjectType type, size_t size) {
  amdxdna::CreateObject request{.size = base::round_up(size, kPageBytes), .type = type};
  object_.node().call(amdxdna::kCreateObject, &request, fmt::format("CREATE_BO of {} bytes", size));
  object_.own(request.handle);
  amdxdna::GetObjectInfo info{.handle = handle()};
  object_.node().call(amdxdna::kGetObjectInfo, &info, "GET_BO_INFO");
  address_ = info.device_address;
  return info;
}

}  // namespace npuforge::xdna
