#pragma once

#include <string>

#include "runtime/surveying.h"

namespace npuforge::xdna {

/// A Phoenix NPU that is ready for use.
struct Board {
  std::string node;
};

using Survey = runtime::Survey<Board>;

/// Looks for NPUs behind amdxdna, and works out what is missing if there is none.
Survey survey(runtime::SystemCalls& system);

}  // namespace npuforge::xdna
