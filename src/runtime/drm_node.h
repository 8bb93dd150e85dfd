#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "runtime/system_calls.h"

namespace npuforge::runtime {

/// An open node of Linux's DRM subsystem, through which mainline NPU drivers are reached. Errors
/// name the node and the call.
class DrmNode {
 public:
  DrmNode(SystemCalls& system, std::string path);
  DrmNode(const DrmNode&) = delete;
  DrmNode& operator=(const DrmNode&) = delete;
  ~DrmNode() { system_.close(file_); }

  const std::string& path() const { return path_; }
  std::string driver_name() const;

  /// Tries again when a signal interrupts it. Returns 0 or an errno.
  int try_call(uint32_t request, void* argument) const;
  void call(uint32_t request, void* argument, std::string_view name) const;
  /// Reports what `try_call` returned as `call` would.
  void check(int error, std::string_view name) const;

 private:
  friend class DrmBuffer;

  SystemCalls& system_;
  std::string path_;
  int file_;
};

/// One of the kernel's buffer objects, and its mapping. As a member, it undoes however much of its
/// owner's constructor succeeded. The node must outlive it.
class DrmBuffer {
 public:
  explicit DrmBuffer(const DrmNode& node) : node_(node) {}
  DrmBuffer(const DrmBuffer&) = delete;
  DrmBuffer& operator=(const DrmBuffer&) = delete;
  ~DrmBuffer();

  /// Takes over the object that an ioctl has just made. GEM_CLOSE will free it, unless the driver
  /// has a `release` of its own, which must not throw.
  void own(uint32_t handle, std::function<void()> release = {});
  void map(uint64_t offset, size_t size);
  /// See `SystemCalls::map_aligned`.
  void map_aligned(uint64_t offset, size_t size);

  const DrmNode& node() const { return node_; }
  uint32_t handle() const { return handle_; }
  /// Empty until it is mapped.
  base::ByteSpan pages() const { return pages_; }

 private:
  const DrmNode& node_;
  uint32_t handle_ = 0;  ///< never 0 once it exists
  std::function<void()> release_;
  base::ByteSpan pages_;
};

/// How the argument of an ioctl holds a pointer.
inline uint64_t pointer_to(const void* object) { return reinterpret_cast<uintptr_t>(object); }

/// An absolute time on CLOCK_MONOTONIC, so that a call that is tried again waits no longer.
inline std::chrono::nanoseconds deadline_after(std::chrono::seconds timeout) {
  return std::chrono::steady_clock::now().time_since_epoch() + timeout;
}

}  // namespace npuforge::runtime
