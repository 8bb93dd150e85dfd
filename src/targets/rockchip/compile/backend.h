#pragma once

#include <memory>

#include "compiler/backend.h"
#include "targets/rockchip/compile/tiling.h"

namespace npuforge::rockchip::compile {

/// Serves one compilation.
std::unique_ptr<compiler::Backend> make_backend(const TilingOptions& options);

}  // namespace npuforge::rockchip::compile
