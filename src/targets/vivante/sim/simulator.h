// A software model of the NPU. It knows only command bytes and device memory.
#pragma once

#include <memory>

#include "kernels/kernel.h"
#include "runtime/budget.h"
#include "runtime/device.h"
#include "runtime/simulated_memory.h"
#include "targets/vivante/hw/chip.h"

namespace npuforge::vivante {

/// What one device may keep of its decoded jobs, besides a multiple of their coefficients.
constexpr size_t kKeptJobBytes = size_t{256} << 20;

/// Decodes a stream and every job that it starts. What is damaged, out of bounds or not modelled is
/// an Error here, or in `execute` if memory changes later. `workspace` must outlive the result.
std::unique_ptr<runtime::Submission> simulate(
    const Chip& chip, base::ByteView commands, runtime::SimulatedMemory memory,
    kernels::Workspace& workspace,
    std::shared_ptr<runtime::Budget> budget = std::make_shared<runtime::Budget>(kKeptJobBytes));

std::unique_ptr<runtime::Device> make_simulator(const Chip& chip, kernels::Workspace& workspace);

}  // namespace npuforge::vivante
