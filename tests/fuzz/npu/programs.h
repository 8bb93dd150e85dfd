// What the fuzzers of Vivante and Rockchip do with a Program.
#pragma once

#include <string_view>

#include "base/bytes.h"
#include "npuforge/program.h"

namespace npuforge::fuzz {

/// The most memory, in bytes, of a Program that is worth its time.
constexpr uint64_t kMostProgramBytes = 256 << 10;

bool is_small(const Program& program);

/// If it is small: disassembles it, and runs it twice on its simulator.
void try_compiled(const Program& program, bool disassembles = true);

/// The same for the buffers in `input`. Each part of that starts with a 16-bit word: 0 for a
/// command stream, else the size of a device buffer, with the top bit set if jobs may write to it.
/// The rest of the part is the contents, and noise fills what they leave of a device buffer.
void try_streams(std::string_view target, base::ByteView input);

}  // namespace npuforge::fuzz
