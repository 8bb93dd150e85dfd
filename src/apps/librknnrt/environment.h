#pragma once

#include "npuforge/error.h"
#include "npuforge/session.h"

namespace npuforge::rknnrt {

/// What NPUFORGE_DEVICE says. Never automatic, so that a broken board is not hidden by a simulator.
DeviceChoice device_from_environment();

/// Throws the Refusal for a device that did not open.
[[noreturn]] void refuse_device(const Error& cause, DeviceChoice choice);

}  // namespace npuforge::rknnrt
