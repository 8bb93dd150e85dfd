#include "devices/stand_in_kernel.h"

#include <gtest/gtest.h>
#include <sys/ioctl.h>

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

StandInKernel::~StandInKernel() { expect_idle(); }

void StandInKernel::expect_idle() const {
  EXPECT_EQ(open_files_.size(), 0U) << "files left open";
  EXPECT_EQ(objects_.size(), 0U) << "buffers left allocated";
  EXPECT_EQ(mappings_.size(), 0U) << "buffers left mapped";
}

int StandInKernel::refuse(std::string_view rule) {
  ADD_FAILURE() << "the driver broke the kernel's interface: " << rule;
  return -EINVAL;
}

bool StandInKernel::lookup_fails() {
  const std::lock_guard lock(mutex_);
  if (calls_++ != outage_.first) return false;
  ++failures_.lookups;
  return true;
}

bool StandInKernel::call_fails() {
  const int number = calls_++;
  return outage_.lasts ? number >= outage_.first : number == outage_.first;
}

int StandInKernel::vital_error() {
  ++failures_.vital;
  return -outage_.error;
}

std::vector<std::string> StandInKernel::list(const std::string& folder) {
  if (lookup_fails()) return {};
  std::set<std::string> entries;
  for (const auto& [path, content] : files) {
    if (path.starts_with(folder + "/"))
      entries.insert(path.substr(0, path.find('/', folder.size() + 1)));
  }
  return {entries.begin(), entries.end()};
}

std::optional<std::string> StandInKernel::read_text(const std::string& path) {
  if (lookup_fails() || !files.contains(path)) return std::nullopt;
  return files.at(path);
}

int StandInKernel::open(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (call_fails()) return vital_error();
  if (path != node_ || !files.contains(path)) return -ENOENT;
  if (open_error != 0) return -open_error;
  open_files_.insert(++last_number_);
  return last_number_;
}

void StandInKernel::close(int file) {
  const std::lock_guard lock(mutex_);
  if (open_files_.erase(file) == 0) refuse("close needs an open file");
  for (const std::vector<uint8_t>& argument : unfreed_[file]) free_object(argument.data());
  unfreed_.erase(file);
}

int StandInKernel::free_object(const uint8_t* argument) {
  if (objects_.erase(u32(argument, 0)) == 0) return refuse("freeing a buffer needs its handle");
  freed(argument);
  return 0;
}

int StandInKernel::ioctl(int file, uint32_t request, void* argument) {
  const std::lock_guard lock(mutex_);
  if (!open_files_.contains(file)) return refuse("ioctl needs an open file");
  interrupted_ = interrupts && !interrupted_;
  if (interrupted_) return -EINTR;
  auto* bytes = static_cast<uint8_t*>(argument);
  if (call_fails()) {
    if (request != free_request_) return failed(request, bytes) ? vital_error() : -outage_.error;
    unfreed_[file].emplace_back(bytes, bytes + _IOC_SIZE(request));
    return -outage_.error;
  }
  if (request == free_request_) return free_object(bytes);
  if (request != kVersion) return driver_ioctl(request, bytes);
  driver_.copy(base::load<char*>(bytes + 24), base::load<size_t>(bytes + 16));
  base::store(bytes + 16, driver_.size());
  return 0;
}

int StandInKernel::map(int file, uint64_t offset, size_t size, uint8_t*& out_address) {
  const std::lock_guard lock(mutex_);
  if (call_fails()) return vital_error();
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
  objects_.try_emplace(++last_number_, base::round_up(size, 4096));
  return last_number_;
}

StandInKernel::Object* StandInKernel::find_object(uint32_t handle) {
  const auto found = objects_.find(handle);
  return found == objects_.end() ? nullptr : &found->second;
}

}  // namespace npuforge::test
