// What the C functions share: handles become objects, and exceptions become codes.
#pragma once

#include <span>

#include "apps/librknnrt/refusal.h"
#include "apps/librknnrt/registry.h"

namespace npuforge::rknnrt {

/// No two contexts ever have the same, whatever their kinds.
rknn_context new_handle();

/// Explains a failure on stderr, and returns `code`.
int report(const char* function, const char* message, int code);

/// The same for the exception that is being handled.
int report_exception(const char* function) noexcept;

template <typename Body>
int guarded(const char* function, Body body) noexcept {
  try {
    body();
    return RKNN_SUCC;
  } catch (const std::exception&) {
    return report_exception(function);
  }
}

/// The handles of one kind of context.
template <typename Kind>
struct Contexts {
  static rknn_context publish(std::shared_ptr<Kind> context) {
    const rknn_context handle = new_handle();
    Known::instance().add(handle, std::move(context));
    return handle;
  }

  /// Calls `body` with the context, which is locked meanwhile, and outlives a `destroy`.
  template <typename Body>
  static int with(const char* function, rknn_context handle, Body body) noexcept {
    return guarded(function, [&] {
      const std::shared_ptr<Kind> context = Known::instance().find(handle);
      const std::scoped_lock lock(context->mutex);
      body(*context);
    });
  }

  static int destroy(const char* function, rknn_context handle) noexcept {
    return guarded(function, [&] { Known::instance().remove(handle); });
  }

 private:
  using Known = Registry<rknn_context, Kind>;
};

template <typename T>
std::span<T> list_of(T* first, uint32_t count) {
  return {count == 0 ? first : &required(first, "the array"), count};
}

}  // namespace npuforge::rknnrt
