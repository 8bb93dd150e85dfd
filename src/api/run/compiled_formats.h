#pragma once

#include "base/bytes.h"

namespace npuforge::api {

/// Whether the file is one that `Program::load` reads, by its signature.
bool is_compiled(base::ByteView file);

}  // namespace npuforge::api
