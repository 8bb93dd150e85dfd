// What the C functions share: handles become objects, and exceptions become codes.
#pragma once

#include <span>

#include "apps/librknnrt/refusal.h"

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

template <typename T>
std::span<T> list_of(T* first, uint32_t count) {
  return {count == 0 ? first : &required(first, "the array"), count};
}

}  // namespace npuforge::rknnrt
