#include "apps/server/queue.h"

#include <chrono>

namespace npuforge::server {
namespace {

constexpr std::chrono::milliseconds kTimeBetweenQuestions(100);

}  // namespace

std::unique_ptr<Queue::Place> Queue::join() {
  auto place = std::make_unique<Place>(*this);
  const std::lock_guard lock(mutex_);
  if (line_.size() > most_waiting_) return nullptr;
  line_.push_back(place.get());
  return place;
}

Queue::Place::~Place() {
  const std::lock_guard lock(queue_.mutex_);
  queue_.line_.remove(this);
  queue_.moved_.notify_all();
}

bool Queue::Place::wait(const std::function<bool()>& gives_up) {
  while (!gives_up()) {
    std::unique_lock lock(queue_.mutex_);
    if (queue_.moved_.wait_for(lock, kTimeBetweenQuestions,
                               [&] { return queue_.line_.front() == this; }))
      return true;
  }
  return false;
}

}  // namespace npuforge::server
