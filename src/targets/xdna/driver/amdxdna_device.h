#pragma once

#include <memory>

#include "targets/xdna/device/device.h"
#include "targets/xdna/driver/survey.h"
#include "targets/xdna/vendor/overlay.h"

namespace npuforge::xdna {

/// An Error that gives the reason if no board could run `overlay`: its cores are host kernels.
void expect_core_programs(const Overlay& overlay);

/// `system` must outlive the Device. After a call that failed, the next starts as if newly loaded.
std::unique_ptr<Device> open_board(const Board& board, const Overlay& overlay,
                                   runtime::SystemCalls& system);

}  // namespace npuforge::xdna
