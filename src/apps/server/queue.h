#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

namespace npuforge::server {

/// A line of bounded length for the model, which serves one request at a time in order of arrival.
class Queue {
 public:
  /// A place in the line, which is given up when it is destroyed.
  class Place {
   public:
    explicit Place(Queue& queue) : queue_(queue) {}
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    /// Waits to be first. False if `gives_up`, which is asked now and then, says so before that.
    bool wait(const std::function<bool()>& gives_up);

   private:
    Queue& queue_;
  };

  /// `waiting` does not count the first, who is being served.
  explicit Queue(size_t waiting) : most_waiting_(waiting) {}

  /// Null if the line is full.
  std::unique_ptr<Place> join();

 private:
  size_t most_waiting_;
  std::mutex mutex_;
  std::condition_variable moved_;
  std::list<const Place*> line_;
};

}  // namespace npuforge::server
