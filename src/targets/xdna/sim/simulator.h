#pragma once

#include <memory>

#include "targets/xdna/device/device.h"
#include "targets/xdna/hw/commands.h"
#include "targets/xdna/sim/core.h"

namespace npuforge::xdna {

/// A Phoenix partition with `configuration` applied and its cores run until they wait. Its `call`
/// takes DeviceBuffers of any kind. After a call that failed, it starts as if newly made.
std::unique_ptr<Device> make_simulator(Configuration configuration, int columns,
                                       CoreFactory make_core);

}  // namespace npuforge::xdna
