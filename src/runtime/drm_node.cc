#include "runtime/drm_node.h"

#include <drm.h>

#include <cerrno>

#include "base/error.h"

namespace npuforge::runtime {

DrmNode::DrmNode(SystemCalls& system, std::string path)
    : system_(system), path_(std::move(path)), file_(system.open(path_)) {
  if (file_ >= 0) return;
  const bool denied = file_ == -EACCES || file_ == -EPERM;
  base::fail(
      "{}: cannot open: {}{}", path_, base::describe_errno(-file_),
      denied ? "; add yourself to its group (sudo usermod -aG render $USER) and log in again" : "");
}

std::string DrmNode::driver_name() const {
  std::string name(64, '\0');
  drm_version version{.name_len = name.size(), .name = name.data()};
  call(DRM_IOCTL_VERSION, &version, "VERSION");
  return name.substr(0, version.name_len);
}

int DrmNode::try_call(uint32_t request, void* argument) const {
  int result = 0;
  do {
    result = system_.ioctl(file_, request, argument);
  } while (result == -EINTR || result == -EAGAIN);
  return result < 0 ? -result : 0;
}

void DrmNode::call(uint32_t request, void* argument, std::string_view name) const {
  check(try_call(request, argument), name);
}

void DrmNode::check(int error, std::string_view name) const {
  if (error != 0)
    base::fail("{}: {} failed: {}; dmesg may say more", path_, name, base::describe_errno(error));
}

DrmBuffer::~DrmBuffer() {
  if (!pages_.empty()) node_.system_.unmap(pages_.data(), pages_.size());
  // If freeing it fails, closing the node does that.
  if (release_) {
    release_();
  } else if (handle_ != 0) {
    drm_gem_close request{.handle = handle_};
    node_.try_call(DRM_IOCTL_GEM_CLOSE, &request);
  }
}

void DrmBuffer::own(uint32_t handle, std::function<void()> release) {
  handle_ = handle;
  release_ = std::move(release);
}

void DrmBuffer::map(uint64_t offset, size_t size) {
  uint8_t* address = nullptr;
  if (const int result = node_.system_.map(node_.file_, offset, size, address))
    base::fail("{}: cannot map {} bytes: {}", node_.path_, size, base::describe_errno(-result));
  pages_ = {address, size};
}

void DrmBuffer::map_aligned(uint64_t offset, size_t size) {
  uint8_t* address = nullptr;
  if (const int result = node_.system_.map_aligned(node_.file_, offset, size, address)) {
    const bool over_limit = result == -EAGAIN || result == -EPERM;
    base::fail("{}: cannot lock {} MiB in memory: {}", node_.path_, size >> 20,
               over_limit ? "that is above `ulimit -l`; raise memlock in /etc/security/limits.conf "
                            "and log in again"
                          : base::describe_errno(-result));
  }
  pages_ = {address, size};
}

}  // namespace npuforge::runtime
