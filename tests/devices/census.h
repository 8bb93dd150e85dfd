// Counts what this process holds, to find leaks without a sanitizer.
#pragma once

#include <cstdint>

namespace npuforge::test {

struct Census {
  /// In blocks that `malloc` has handed out and not got back.
  int64_t heap_bytes = 0;
  /// Of all mappings but the heap and the first stack, which never shrink. Their number would not
  /// do, since Linux joins neighbours. 0 under a sanitizer, whose own mappings grow.
  int64_t mapped_bytes = 0;
  int64_t descriptors = 0;
  int64_t threads = 0;
  /// For benchmarks: it depends on the machine.
  int64_t resident_bytes = 0;
};

/// Exact for the calling thread's allocations. Others must be idle.
Census take_census();

/// Fails the test if the process holds more than it did then.
void expect_no_growth_since(const Census& before, int64_t heap_allowance = 0);

}  // namespace npuforge::test
