// The limits that keep any template from hanging or crashing the program.
//
// Work is counted in steps, and memory by the allocator of every string and list. The counters
// belong to the thread, so that values need carry no pointer to them.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace npuforge::llm::jinja {

inline constexpr size_t kMaxSteps = 50'000'000;
inline constexpr size_t kMaxMemoryBytes = 256 << 20;
/// Of the output, and of any string on the way to it.
inline constexpr size_t kMaxTextBytes = 32 << 20;
inline constexpr size_t kMaxTemplateBytes = 1 << 20;
/// Of brackets and blocks in a template, and of lists and objects in a value.
inline constexpr int kMaxNesting = 100;
/// Of expressions, blocks and macros that are under way at once.
inline constexpr int kMaxDepth = 500;

/// Gives this thread a full budget.
void reset_budget(size_t steps = kMaxSteps);
void spend_steps(size_t steps);
/// For copying, comparing or searching.
inline void spend_on_bytes(size_t bytes) { spend_steps(1 + bytes / 32); }
void take_memory(size_t bytes);
void return_memory(size_t bytes);

template <typename T>
struct MeteredAllocator {
  using value_type = T;

  MeteredAllocator() = default;
  template <typename Other>
  MeteredAllocator(const MeteredAllocator<Other>&) {}

  T* allocate(size_t count) {
    take_memory(count * sizeof(T));
    return std::allocator<T>().allocate(count);
  }
  void deallocate(T* items, size_t count) {
    return_memory(count * sizeof(T));
    std::allocator<T>().deallocate(items, count);
  }
  bool operator==(const MeteredAllocator&) const = default;
};

template <typename T>
using MeteredVector = std::vector<T, MeteredAllocator<T>>;

/// Counts one level of a recursion while it lives.
class Level {
 public:
  Level(int& depth, int limit);
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  ~Level() { --depth_; }

 private:
  int& depth_;
};

}  // namespace npuforge::llm::jinja
