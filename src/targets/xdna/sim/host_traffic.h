#pragma once

#include <cstdint>
#include <vector>

#include "targets/xdna/hw/commands.h"

namespace npuforge::xdna {

/// What a sequence does with one of its arguments.
struct HostTraffic {
  uint64_t bytes = 0;  ///< up to the last that it touches
  bool is_read = false;
  bool is_written = false;
};

/// By argument, up to the last that is used. It follows the shims' tasks without moving anything,
/// so buffers can be checked before a board or the simulator gets them.
std::vector<HostTraffic> host_traffic(const CommandList& commands, int columns);

}  // namespace npuforge::xdna
