#include "apps/librknnrt/boundary.h"

#include <atomic>
#include <cstdio>

#include "npuforge/error.h"

namespace npuforge::rknnrt {

rknn_context new_handle() {
  static std::atomic<rknn_context> last_handle = 0;
  return ++last_handle;
}

int report(const char* function, const char* message, int code) {
  std::fprintf(stderr, "npuforge: %s: %s\n", function, message);
  return code;
}

int report_exception(const char* function) noexcept {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return report(function, refusal.what(), refusal.code());
  } catch (const Error& error) {
    const bool bad_model = error.kind() == Error::Kind::kBadInput;
    return report(function, error.what(), bad_model ? RKNN_ERR_MODEL_INVALID : RKNN_ERR_FAIL);
  } catch (const std::bad_alloc&) {
    return report(function, "out of memory", RKNN_ERR_MALLOC_FAIL);
  } catch (const std::exception& error) {
    return report(function, error.what(), RKNN_ERR_FAIL);
  }
}

}  // namespace npuforge::rknnrt
