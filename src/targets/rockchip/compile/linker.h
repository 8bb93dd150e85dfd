// Writes tasks as commands, links each core's into a chain, and makes Jobs of them.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "runtime/program.h"
#include "targets/rockchip/compile/work.h"
#include "targets/rockchip/hw/job.h"

namespace npuforge::rockchip::compile {

struct NodeTask {
  uint32_t node;  ///< as in Task
  Registers registers;
};

using TaskLists = std::array<std::vector<NodeTask>, kCores>;

/// Adds two buffers, the commands on the device and the Job on the host, with their relocations.
/// The result reads the first and lists no other. `number` ends their names.
runtime::DeviceJob link(const TaskLists& lists,
                        const std::function<runtime::Location(Address)>& locate,
                        runtime::Program& program, size_t number = 0);

}  // namespace npuforge::rockchip::compile
