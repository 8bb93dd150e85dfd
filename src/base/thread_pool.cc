#include "base/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "base/error.h"

namespace npuforge::base {
namespace {

constexpr auto kSpinBeforeSleep = std::chrono::microseconds(200);

/// Returns once `value` differs from `old`.
void await_change(const std::atomic<uint32_t>& value, uint32_t old) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinBeforeSleep;
  for (int spins = 1; value.load(std::memory_order_acquire) == old; ++spins) {
    if (spins % 256 != 0) continue;
    // On a crowded machine the thread that we wait for may need this very processor.
    std::this_thread::yield();
    if (std::chrono::steady_clock::now() > deadline) value.wait(old);
  }
}

}  // namespace

/// A loop ends when its tasks are done, not when every worker has seen it: a worker that the
/// system has put aside delays nobody unless it holds a task.
class ThreadPool::Workers {
 public:
  explicit Workers(int threads) {
    try {
      for (int worker = 1; worker < threads; ++worker) {
        threads_.emplace_back([this, worker] { serve(worker); });
      }
    } catch (const std::system_error& error) {
      stop();
      fail("cannot start {} threads: {}", threads, error.what());
    }
  }

  ~Workers() { stop(); }

  bool are_in_this_process() const { return process_ == getpid(); }

  void run(size_t tasks, const void* closure, Trampoline call) {
    if (const int processor = sched_getcpu(); processor != avoided_) avoid(processor);
    tasks_ = tasks;
    closure_ = closure;
    call_ = call;
    unfinished_.store(static_cast<uint32_t>(tasks), std::memory_order_relaxed);
    unclaimed_.store(static_cast<int64_t>(tasks), std::memory_order_release);
    announce();
    drain(0);
    while (const uint32_t left = unfinished_.load(std::memory_order_acquire)) {
      await_change(unfinished_, left);
    }
  }

 private:
  /// A scheduler that saves power or packs virtual processors wakes a worker beside its caller,
  /// and can take a second to part them. So workers may run wherever the caller may, but for the
  /// processor that it is on.
  void avoid(int processor) {
    avoided_ = processor;
    cpu_set_t others;
    if (!are_in_this_process() || sched_getaffinity(0, sizeof others, &others) != 0) return;
    CPU_CLR(processor, &others);
    if (std::cmp_less(CPU_COUNT(&others), threads_.size())) return;
    for (std::thread& thread : threads_)
      pthread_setaffinity_np(thread.native_handle(), sizeof others, &others);
  }

  void announce() {
    loops_.fetch_add(1);
    loops_.notify_all();
  }

  void stop() {
    stopping_.store(true);
    announce();
    for (std::thread& thread : threads_) thread.join();
  }

  void serve(int worker) {
    for (uint32_t seen = 0;;) {
      await_change(loops_, seen);
      seen = loops_.load();
      if (stopping_.load()) return;
      drain(worker);
    }
  }

  /// A successful claim keeps its loop from ending, so the loop's fields are safe to read after it.
  void drain(int worker) {
    for (;;) {
      const int64_t claim = unclaimed_.fetch_sub(1, std::memory_order_acquire);
      if (claim <= 0) return;
      call_(closure_, tasks_ - claim, worker);
      if (unfinished_.fetch_sub(1) == 1) unfinished_.notify_one();
    }
  }

  pid_t process_ = getpid();
  int avoided_ = -1;
  size_t tasks_ = 0;
  const void* closure_ = nullptr;
  Trampoline call_ = nullptr;
  std::atomic<bool> stopping_{false};
  std::vector<std::thread> threads_;
  // One cache line each: different threads spin on them.
  alignas(64) std::atomic<uint32_t> loops_{0};
  alignas(64) std::atomic<int64_t> unclaimed_{0};
  alignas(64) std::atomic<uint32_t> unfinished_{0};
};

ThreadPool::ThreadPool(int threads) : threads_(threads) {
  if (threads < 1 || threads > kMaxThreads) {
    reject("the thread count must be between 1 and {}, not {}", kMaxThreads, threads);
  }
  if (threads > 1) workers_ = std::make_unique<Workers>(threads);
}

ThreadPool::~ThreadPool() {
  // A forked child has none of the threads: its caller does every task, and there is nothing to
  // join.
  if (workers_ && !workers_->are_in_this_process()) std::ignore = workers_.release();
}

void ThreadPool::run(size_t tasks, const void* closure, Trampoline call) {
  if (workers_ && tasks > 1) {
    workers_->run(tasks, closure, call);
    return;
  }
  for (size_t task = 0; task < tasks; ++task) call(closure, task, 0);
}

int available_processors() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return std::min(CPU_COUNT(&allowed), ThreadPool::kMaxThreads);
}

int thread_count(int requested) {
  return requested != 0 ? requested : std::min(available_processors(), 8);
}

}  // namespace npuforge::base
