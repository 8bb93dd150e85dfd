#pragma once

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

  base::ByteSpan map(uint64_t offset, size_t size) const;
  /// See `SystemCalls::map_aligned`.
  base::ByteSpan map_aligned(uint64_t offset, size_t size) const;
  void unmap(base::ByteSpan bytes) const { system_.unmap(bytes.data(), bytes.size()); }
  void close_handle(uint32_t handle) const;

 private:
  SystemCalls& system_;
  std::string path_;
  int file_;
};

}  // namespace npuforge::runtime
