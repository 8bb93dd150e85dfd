#include "runtime/system_calls.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>

namespace npuforge::runtime {
namespace {

int or_errno(int result) { return result < 0 ? -errno : result; }

class Linux final : public SystemCalls {
 public:
  std::vector<std::string> list(const std::string& folder) override {
    std::vector<std::string> paths;
    // Not a range's loop, whose steps throw when a device goes away meanwhile.
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry);
         entry.increment(error)) {
      paths.push_back(entry->path());
    }
    std::ranges::sort(paths);
    return paths;
  }

  std::optional<std::string> read_text(const std::string& path) override {
    std::ifstream file(path);
    std::string text;
    if (!std::getline(file, text, '\0')) return std::nullopt;
    return text;
  }

  int open(const std::string& path) override {
    return or_errno(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  }
  void close(int file) override { ::close(file); }
  int ioctl(int file, uint32_t request, void* argument) override {
    return or_errno(::ioctl(file, request, argument));
  }

  int map(int file, uint64_t offset, size_t size, uint8_t*& out_address) override {
    void* pages =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, static_cast<off_t>(offset));
    if (pages == MAP_FAILED) return -errno;
    out_address = static_cast<uint8_t*>(pages);
    return 0;
  }

  int map_aligned(int file, uint64_t offset, size_t size, uint8_t*& out_address) override {
    // Twice the size is sure to hold an aligned range. The rest is given back.
    void* reserved = mmap(nullptr, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reserved == MAP_FAILED) return -errno;
    const size_t before = -reinterpret_cast<uintptr_t>(reserved) % size;
    uint8_t* aligned = static_cast<uint8_t*>(reserved) + before;
    if (mmap(aligned, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_LOCKED, file,
             static_cast<off_t>(offset)) == MAP_FAILED) {
      const int error = errno;
      munmap(reserved, 2 * size);
      return -error;
    }
    if (before != 0) munmap(reserved, before);
    munmap(aligned + size, size - before);
    out_address = aligned;
    return 0;
  }

  void unmap(uint8_t* address, size_t size) override { munmap(address, size); }
};

}  // namespace

SystemCalls& linux_system_calls() {
  static Linux system;
  return system;
}

}  // namespace npuforge::runtime
