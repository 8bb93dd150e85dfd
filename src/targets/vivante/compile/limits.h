// What the NPU can run.
#pragma once

#include "compiler/limits.h"
#include "targets/vivante/hw/chip.h"

namespace npuforge::vivante {

/// An operator on a chip.
struct Subject;

const compiler::Limits<Subject>& limits();

/// The kinds whose limits an operation must keep to: its own, and that of the layer that stands for
/// it. 0 if the NPU has no job for it.
uint32_t limited_as(const ir::Operation& operation);

std::optional<compiler::Refusal> find_broken_limit(const ir::Node& node, const Chip& chip);

}  // namespace npuforge::vivante
