#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "apps/librknnrt/refusal.h"

namespace npuforge::rknnrt {

/// The objects that C callers hold handles to, so that a stale or made-up handle is an error code
/// and not a crash: the Refusal of `Object::unknown_handle()`. Safe to share between threads.
template <typename Handle, typename Object>
class Registry {
 public:
  /// Never destroyed: programs free their handles in destructors of their own statics.
  static Registry& instance() {
    static auto* registry = new Registry;
    return *registry;
  }

  void add(Handle handle, std::shared_ptr<Object> object) {
    const std::scoped_lock lock(mutex_);
    objects_[handle] = std::move(object);
  }

  std::shared_ptr<Object> find(Handle handle) {
    const std::scoped_lock lock(mutex_);
    return entry_of(handle)->second;
  }
  /// Returns the object, so that it is not destroyed under the lock.
  std::shared_ptr<Object> remove(Handle handle) {
    const std::scoped_lock lock(mutex_);
    return std::move(objects_.extract(entry_of(handle)).mapped());
  }

 private:
  using Objects = std::map<Handle, std::shared_ptr<Object>>;

  typename Objects::iterator entry_of(Handle handle) {
    const auto entry = objects_.find(handle);
    if (entry == objects_.end()) throw Object::unknown_handle();
    return entry;
  }

  std::mutex mutex_;
  Objects objects_;
};

}  // namespace npuforge::rknnrt
