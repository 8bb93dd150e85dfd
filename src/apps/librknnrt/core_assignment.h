// Core masks, which callers give long after a program was compiled.
#pragma once

#include "runtime/program.h"

namespace npuforge::rknnrt {

/// A rknn_core_mask as bits 0 to 2, or 0 for any core. A Refusal if there is no such mask.
uint32_t checked_core_mask(uint32_t mask);

/// `program` with its jobs on the cores of `mask`, which is not 0. A job takes as many as it was
/// compiled for. If there are fewer, one of them does all its work.
runtime::Program on_cores(runtime::Program program, uint32_t mask);

}  // namespace npuforge::rknnrt
