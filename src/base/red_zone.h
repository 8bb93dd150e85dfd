// AddressSanitizer watches the heap but not mappings, which hold every arena, device buffer and
// file. These mark the bytes behind one as out of bounds, and do nothing in other builds.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace npuforge::base {

#ifdef __SANITIZE_ADDRESS__
/// How much longer than its contents a mapping must be.
constexpr size_t kRedZoneBytes = 64 << 10;
inline void open_red_zone(const uint8_t* end) { __asan_poison_memory_region(end, kRedZoneBytes); }
inline void close_red_zone(const uint8_t* end) {
  __asan_unpoison_memory_region(end, kRedZoneBytes);
}
#else
constexpr size_t kRedZoneBytes = 0;
inline void open_red_zone(const uint8_t* /*end*/) {}
inline void close_red_zone(const uint8_t* /*end*/) {}
#endif

}  // namespace npuforge::base
