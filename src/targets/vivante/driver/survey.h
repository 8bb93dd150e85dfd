#pragma once

#include <string>

#include "runtime/surveying.h"
#include "targets/vivante/hw/chip.h"

namespace npuforge::vivante {

/// An NPU that is ready for use.
struct Board {
  const Chip* chip;
  std::string node;
  uint32_t pipe;
  uint64_t first_address;
};

using Survey = runtime::Survey<Board>;

/// Looks for NPUs behind etnaviv, and works out what is missing if there is none.
Survey survey(runtime::SystemCalls& system);

}  // namespace npuforge::vivante
