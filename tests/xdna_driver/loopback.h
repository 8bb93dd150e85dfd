// An application without core programs, which a board can run.
#pragma once

#include <string>
#include <vector>

#include "npuforge/dataflow.h"
#include "support/testing.h"
#include "targets/xdna/hw/commands.h"
#include "targets/xdna/vendor/overlay.h"

namespace npuforge::xdna {

/// The shim's first channels, joined to each other.
Overlay loopback();

/// Copies buffer 0 to buffer 1.
CommandList copy_of(int64_t bytes);

/// Writes `overlay` with that sequence, and returns the path of the xclbin.
std::string write_copier(const test::ScratchFolder& folder, const Overlay& overlay, int bytes);

/// The output of an application that has one input, and one output of the same size.
std::vector<uint8_t> output_of(AppRunner& app, const std::vector<uint8_t>& input);

}  // namespace npuforge::xdna
