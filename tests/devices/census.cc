#include "devices/census.h"

#include <gtest/gtest.h>
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#include <sanitizer/allocator_interface.h>
#endif

namespace npuforge::test {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

int64_t heap_bytes() { return static_cast<int64_t>(__sanitizer_get_current_allocated_bytes()); }
int64_t mapped_bytes() { return 0; }

#else

/// Otherwise it is a matter of timing how many arenas, of 64 MiB each, threads leave behind.
[[maybe_unused]] const int has_one_arena = mallopt(M_ARENA_MAX, 1);

/// glibc counts the small blocks that a thread has freed and cached as in use. A full cache always
/// counts the same.
void fill_cache() {
  std::array<void* volatile, 64> blocks{};
  for (size_t size = 24; size <= 1032; size += 16) {
    for (void* volatile& block : blocks) block = std::malloc(size);
    for (void* block : blocks) std::free(block);
  }
}

int64_t heap_bytes() {
  fill_cache();
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

int64_t mapped_bytes() {
  int64_t bytes = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with("[heap]") || line.ends_with("[stack]")) continue;
    const uint64_t start = std::stoull(line, nullptr, 16);
    bytes +=
        static_cast<int64_t>(std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - start);
  }
  return bytes;
}

#endif

/// A thread that has been joined may still be listed, with the flag PF_EXITING.
int64_t living_threads() {
  constexpr int kFieldsBeforeFlags = 6;  // after the name
  constexpr uint32_t kExiting = 4;
  int64_t count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream file(task.path() / "stat");
    std::string text;
    if (!std::getline(file, text)) continue;
    std::istringstream fields(text.substr(text.rfind(')') + 1));
    for (int field = 0; field <= kFieldsBeforeFlags; ++field) fields >> text;
    if ((std::stoul(text) & kExiting) == 0) ++count;
  }
  return count;
}

int64_t resident_bytes() {
  int64_t all_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

Census take_census() {
  Census census;
  census.mapped_bytes = mapped_bytes();
  census.descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  census.threads = living_threads();
  census.heap_bytes = heap_bytes();
  census.resident_bytes = resident_bytes();
  return census;
}

void expect_no_growth_since(const Census& before, int64_t heap_allowance) {
  const Census now = take_census();
  EXPECT_LE(now.heap_bytes - before.heap_bytes, heap_allowance);
  EXPECT_LE(now.mapped_bytes, before.mapped_bytes);
  EXPECT_LE(now.descriptors, before.descriptors);
  EXPECT_LE(now.threads, before.threads);
}

}  // namespace npuforge::test
