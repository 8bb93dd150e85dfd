#include "devices/stand_in_kernel.h"

#include <gtest/gtest.h>

#include <cerrno>

#include "base/arithmetic.h"

namespace npuforge::test {
namespace {

constexpr uint32_t kVersion = 0xC0406400;

}  // namespace

StandInKernel::StandInKernel(std::string node, std::string driver, uint32_t free_request)
    : node_(std::move(node)), driver_(std::move(driver)), free_request_(free_request) {
  files[node_];
}

StandInKernel::~StandInKernel() {
  EXPECT_EQ(open_files_.size(), 0U) << "files left open";
  EXPECT_EQ(objects_.size(), 0U) << "buffers left allocated";
  EXPECT_EQ(mappings_.size(), 0U) << "buffers left mapped";
}

int StandInKernel::refuse(std::string_view rule) {
  ADD_FAILURE() << "the driver broke the kernel's interface: " << rule;
  return -EINVAL;
}

int StandInKernel::injected_error() {
  const auto failure = failures_.find(calls_++);
  return failure == failures_.end() ? 0 : -failure->second;
}

std::vector<std::string> StandInKernel::list(const std::string& folder) {
  std::set<std::string> entries;
  for (const auto& [path, content] : files) {
    if (path.starts_with(folder + "/"))
      entries.insert(path.substr(0, path.find('/', folder.size() + 1)));
  }
  return {entries.begin(), entries.end()};
}

std::optional<std::string> StandInKernel::read_text(const std::string& path) {
  return files.contains(path) ? std::optional(files[path]) : std::nullopt;
}

int StandInKernel::open(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (const int error = injected_error()) return error;
  if (path != node_ || !files.contains(path)) return -ENOENT;
  if (open_error != 0) return -open_error;
  open_files_.insert(++last_number_);
  return last_number_;
}

void StandInKernel::close(int file) {
  const std::lock_guard lock(mutex_);
  if (open_files_.erase(file) == 0) refuse("close needs an open file");
}

int StandInKernel::ioctl(int file, uint32_t request, void* argument) {
  const std::lock_guard lock(mutex_);
  if (!open_files_.contains(file)) return refuse("ioctl needs an open file");
  interrupted_ = interrupts && !interrupted_;
  if (interrupted_) return -EINTR;
  auto* bytes = static_cast<uint8_t*>(argument);
  if (request == free_request_) {
    if (objects_.erase(u32(bytes, 0)) == 0) return refuse("freeing a buffer needs its handle");
    freed(bytes);
    return 0;
  }
  if (const int error = injected_error()) return error;
  if (request != kVersion) return driver_ioctl(request, bytes);
  driver_.copy(base::load<char*>(bytes + 24), base::load<size_t>(bytes + 16));
  base::store(bytes + 16, driver_.size());
  return 0;
}

int StandInKernel::map(int file, uint64_t offset, size_t size, uint8_t*& out_address) {
  const std::lock_guard lock(mutex_);
  if (const int error = injected_error()) return error;
  const auto handle = static_cast<uint32_t>(offset >> 32);
  Object* object = find_object(handle);
  if (!open_files_.contains(file) || !object || offset != map_offset(handle) ||
      size > object->for_processor.size()) {
    return refuse("mmap needs a buffer's own offset and at most its size");
  }
  out_address = object->for_processor.data();
  mappings_[out_address] = size;
  return 0;
}

int StandInKernel::map_aligned(int file, uint64_t offset, size_t size, uint8_t*& out_address) {
  if (size > lockable_bytes) return -EAGAIN;
  if (const int error = map(file, offset, size, out_address)) return error;
  const std::lock_guard lock(mutex_);
  aligned_.insert(out_address);
  return 0;
}

void StandInKernel::unmap(uint8_t* address, size_t size) {
  const std::lock_guard lock(mutex_);
  aligned_.erase(address);
  const auto mapping = mappings_.extract(address);
  if (!mapping || mapping.mapped() != size) refuse("munmap needs what mmap gave");
}

uint32_t StandInKernel::create_object(uint64_t size) {
  const size_t bytes = base::round_up(size, 4096);
  objects_[++last_number_] = {std::vector<uint8_t>(bytes), std::vector<uint8_t>(bytes)};
  return last_number_;
}

StandInKernel::Object* StandInKernel::find_object(uint32_t handle) {
  const auto found = objects_.find(handle);
  return found == objects_.end() ? nullptr : &found->second;
}

}  // namespace npuforge::test
