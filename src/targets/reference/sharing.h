#pragma once

#include "base/thread_pool.h"
#include "runtime/host.h"
#include "targets/reference/strided_walk.h"

namespace npuforge::reference {

/// Values are widened, computed on and narrowed this many at a time, on the stack.
constexpr size_t kChunk = 256;

/// A kernel made of items that may be computed in any order and on any thread.
struct RangeKernel {
  size_t items;
  std::function<void(const runtime::Operands&, Range)> compute;
  size_t values_per_item = 1;  ///< that it reads, roughly
};

/// Runs all items, spread over `pool` if there is one and they are worth it.
runtime::HostKernel share(RangeKernel kernel, base::ThreadPool* pool);

/// Calls `body` with consecutive parts of at most kChunk.
void for_each_chunk(Range range, const auto& body) {
  for (size_t begin = range.begin; begin < range.end; begin += kChunk)
    body(Range{begin, std::min(begin + kChunk, range.end)});
}

}  // namespace npuforge::reference
