#pragma once

#include "runtime/surveying.h"
#include "targets/rockchip/driver/board.h"

namespace npuforge::rockchip {

using Survey = runtime::Survey<Board>;

/// Looks for an RK3588 behind rocket or rknpu, and works out what is missing if there is none.
Survey survey(runtime::SystemCalls& system);

}  // namespace npuforge::rockchip
