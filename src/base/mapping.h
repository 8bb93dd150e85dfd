#pragma once

#include "base/bytes.h"

namespace npuforge::base {

/// Whether the bytes come from `map_file`, so that `release_pages` gives their memory back.
bool is_mapped(const SharedBytes& bytes);

}  // namespace npuforge::base
