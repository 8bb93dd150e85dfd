#pragma once

#include <string>
#include <vector>

#include "npuforge/finding.h"
#include "runtime/system_calls.h"

namespace npuforge::xdna {

/// A Phoenix NPU that is ready for use.
struct Board {
  std::string node;
};

struct Survey {
  std::vector<Board> boards;
  std::vector<Finding> findings;  ///< the NPU, the driver, the permission
};

/// Looks for NPUs behind amdxdna, and works out what is missing if there is none.
Survey survey(runtime::SystemCalls& system);

}  // namespace npuforge::xdna
