// The one place where a target's name meets its NPU family at run time.
#pragma once

#include <memory>
#include <string_view>

#include "kernels/kernel.h"
#include "npuforge/session.h"
#include "runtime/device.h"
#include "runtime/host.h"
#include "runtime/program.h"

namespace npuforge::api {

/// An Error that lists the targets, unless this is one.
void expect_target(std::string_view target);

std::unique_ptr<runtime::Host> make_host(std::string_view target, const runtime::Program& program,
                                         kernels::Workspace& workspace);

/// Null for a target without an NPU.
std::unique_ptr<runtime::Device> open_device(std::string_view target, DeviceChoice choice,
                                             kernels::Workspace& workspace);

}  // namespace npuforge::api
