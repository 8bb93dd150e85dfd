#pragma once

#include <vector>

#include "formats/tosa/module.h"

namespace npuforge::tosa {

/// A FlatBuffer ends at 2 GiB; this leaves the rest for its tables.
constexpr uint64_t kMaxInlineBytes = uint64_t{3} << 29;

/// A TOSA 1.0 file, in the form that Arm's tools run: no block reads values of the blocks around
/// it, and variables are read and written by IDENTITY. Once constants take `max_inline_bytes`,
/// further ones follow the FlatBuffer.
std::vector<uint8_t> write_module(Module module, uint64_t max_inline_bytes = kMaxInlineBytes);

}  // namespace npuforge::tosa
