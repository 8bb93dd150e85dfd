#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace npuforge::runtime {

/// Everything that a driver asks of Linux, so that tests can put a stand-in kernel in its place.
/// A call that can fail returns minus its errno.
class SystemCalls {
 public:
  virtual ~SystemCalls() = default;

  /// The paths in a folder, sorted; none if it does not exist.
  virtual std::vector<std::string> list(const std::string& folder) = 0;
  /// The content of a small file, such as those in /sys.
  virtual std::optional<std::string> read_text(const std::string& path) = 0;

  /// For reading and writing. Returns a file descriptor.
  virtual int open(const std::string& path) = 0;
  virtual void close(int file) = 0;
  virtual int ioctl(int file, uint32_t request, void* argument) = 0;
  virtual int map(int file, uint64_t offset, size_t size, uint8_t*& out_address) = 0;
  /// The same, locked in memory at a multiple of `size`, which is a power of two.
  virtual int map_aligned(int file, uint64_t offset, size_t size, uint8_t*& out_address) = 0;
  virtual void unmap(uint8_t* address, size_t size) = 0;
};

/// The running kernel.
SystemCalls& linux_system_calls();

}  // namespace npuforge::runtime
