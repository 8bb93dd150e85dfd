#include "apps/librknnrt/environment.h"

#include <cstdlib>

#include "apps/librknnrt/refusal.h"

namespace npuforge::rknnrt {

DeviceChoice device_from_environment() {
  const char* value = std::getenv("NPUFORGE_DEVICE");
  const std::string_view name = value ? value : "";
  if (name == "sim") return DeviceChoice::kSimulator;
  if (name.empty() || name == "board" || name == "auto") return DeviceChoice::kBoard;
  throw Refusal(RKNN_ERR_DEVICE_UNAVAILABLE, "NPUFORGE_DEVICE is '{}', but must be sim or board",
                name);
}

void refuse_device(const Error& cause, DeviceChoice choice) {
  throw Refusal(RKNN_ERR_DEVICE_UNAVAILABLE, "{}{}", cause.what(),
                choice == DeviceChoice::kBoard ? " (NPUFORGE_DEVICE=sim)" : "");
}

}  // namespace npuforge::rknnrt
