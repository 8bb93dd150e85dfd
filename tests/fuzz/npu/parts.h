#pragma once

#include <vector>

#include "base/bytes.h"

namespace npuforge::fuzz {

/// The files or buffers that one input stands for. A marker divides them, not a length, so that a
/// mutation may grow any one. Empty ones are added until there are `least`.
std::vector<std::vector<uint8_t>> split_parts(base::ByteView input, size_t least = 0);

}  // namespace npuforge::fuzz
