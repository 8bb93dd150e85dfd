#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <latch>
#include <thread>
#include <vector>

namespace npuforge::test {

/// Calls `body` with each index below `count`, on threads that start at the same moment.
inline void together(int count, const std::function<void(int)>& body) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(body(index));
    });
  }
}

}  // namespace npuforge::test
