#include "llm/chat_template/budget.h"

#include <cstdint>

#include "base/error.h"

namespace npuforge::llm::jinja {
namespace {

/// About what malloc adds to a block.
constexpr size_t kBlockOverhead = 16;

thread_local size_t steps_allowed = kMaxSteps;
thread_local size_t steps_spent = 0;
/// Signed, since what was taken before a reset may be returned after it.
thread_local int64_t bytes_held = 0;

}  // namespace

void reset_budget(size_t steps) {
  steps_allowed = steps;
  steps_spent = 0;
  bytes_held = 0;
}

void spend_steps(size_t steps) {
  steps_spent += steps;
  if (steps_spent > steps_allowed) base::reject("the template takes over {} steps", steps_allowed);
}

void take_memory(size_t bytes) {
  bytes_held += static_cast<int64_t>(bytes + kBlockOverhead);
  if (bytes_held > static_cast<int64_t>(kMaxMemoryBytes)) {
    base::reject("the template needs over {} MiB of memory", kMaxMemoryBytes >> 20);
  }
  spend_on_bytes(bytes);
}

void return_memory(size_t bytes) { bytes_held -= static_cast<int64_t>(bytes + kBlockOverhead); }

Level::Level(int& depth, int limit) : depth_(depth) {
  if (depth >= limit) base::reject("the template nests over {} levels deep", limit);
  ++depth;
}

}  // namespace npuforge::llm::jinja
