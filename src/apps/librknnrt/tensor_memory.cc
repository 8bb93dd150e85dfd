#include "apps/librknnrt/tensor_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "apps/librknnrt/registry.h"
#include "base/error.h"

namespace npuforge::rknnrt {
namespace {

auto& registry() { return Registry<const rknn_tensor_mem*, TensorMemory>::instance(); }

}  // namespace

rknn_tensor_mem* TensorMemory::allocate(uint64_t size) {
  if (size == 0 || size > UINT32_MAX)
    throw Refusal(RKNN_ERR_PARAM_INVALID, "a size of {} is out of range", size);
  // A file, so that the memory can be handed on by its descriptor.
  auto memory = std::make_shared<TensorMemory>(rknn_tensor_mem{
      .size = static_cast<uint32_t>(size), .flags = RKNN_TENSOR_MEMORY_FLAGS_ALLOC_INSIDE});
  memory->description_.fd = memory->owned_file_ = memfd_create("rknn_tensor_mem", MFD_CLOEXEC);
  if (memory->owned_file_ < 0 || ftruncate(memory->owned_file_, static_cast<off_t>(size)) != 0) {
    throw Refusal(RKNN_ERR_MALLOC_FAIL, "cannot allocate {} bytes: {}", size,
                  base::describe_errno(errno));
  }
  return publish(std::move(memory));
}

rknn_tensor_mem* TensorMemory::wrap(rknn_tensor_mem description) {
  if (description.size == 0 || description.offset < 0) {
    throw Refusal(RKNN_ERR_PARAM_INVALID, "{} bytes at offset {} are out of range",
                  description.size, description.offset);
  }
  return publish(std::make_shared<TensorMemory>(description));
}

void TensorMemory::map() {
  const size_t size = size_t{description_.size} + description_.offset;
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, description_.fd, 0);
  if (pages == MAP_FAILED) {
    throw Refusal(RKNN_ERR_PARAM_INVALID, "there is no virt_addr, and fd {} cannot be mapped: {}",
                  description_.fd, base::describe_errno(errno));
  }
  mapping_ = {static_cast<uint8_t*>(pages), size};
  description_.virt_addr = pages;
}

rknn_tensor_mem* TensorMemory::publish(std::shared_ptr<TensorMemory> memory) {
  rknn_tensor_mem* handle = &memory->description_;
  if (!handle->virt_addr) memory->map();
  memory->bytes_ = {static_cast<uint8_t*>(handle->virt_addr) + handle->offset, handle->size};
  registry().add(handle, std::move(memory));
  return handle;
}

std::shared_ptr<TensorMemory> TensorMemory::find(const rknn_tensor_mem* handle) {
  return registry().find(handle);
}

Refusal TensorMemory::unknown_handle() {
  return Refusal(RKNN_ERR_PARAM_INVALID,
                 "this memory is not from a rknn_create_mem function, or is destroyed");
}

void TensorMemory::destroy(const rknn_tensor_mem* handle) { registry().remove(handle); }

TensorMemory::~TensorMemory() {
  if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
  if (owned_file_ >= 0) close(owned_file_);
}

}  // namespace npuforge::rknnrt
