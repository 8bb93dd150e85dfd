#pragma once

#include <cstddef>
#include <memory>

namespace npuforge::base {

/// Runs the tasks of one loop at a time on a fixed set of threads, the caller's among them.
///
/// A layer takes tens of microseconds, less than waking a thread, so idle workers spin briefly
/// before they sleep. Starting a loop allocates nothing.
class ThreadPool {
 public:
  static constexpr int kMaxThreads = 256;

  /// `threads` counts the caller: a pool of 1 starts none.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int threads() const { return threads_; }

  /// Calls `body(task, worker)` for each task in [0, tasks) and returns when all have finished.
  /// `worker` is below `threads()`, and no two calls that overlap in time share it. `body` must not
  /// throw or start another loop, and only one thread may call this at a time.
  template <typename Body>
  void parallel_for(size_t tasks, const Body& body) {
    run(tasks, &body, [](const void* closure, size_t task, int worker) {
      (*static_cast<const Body*>(closure))(task, worker);
    });
  }

 private:
  using Trampoline = void (*)(const void* closure, size_t task, int worker);
  class Workers;

  void run(size_t tasks, const void* closure, Trampoline call);

  int threads_;
  std::unique_ptr<Workers> workers_;
};

/// The number of processors that this process may run on.
int available_processors();

/// `requested`, or for 0 one for each processor, up to 8: the layers of edge models are too small
/// to gain from more.
int thread_count(int requested);

}  // namespace npuforge::base
