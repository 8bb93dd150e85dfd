// What the backends and the readers of vendor files all add to a Program.
#pragma once

#include <optional>
#include <string>

#include "runtime/program.h"

namespace npuforge::compiler {

/// Verifies it. Without a location it is a constant, or gets host memory when that is planned.
ir::TensorId add_tensor(runtime::Program& program, ir::Tensor tensor,
                        std::optional<runtime::Location> location = std::nullopt);

/// Appends a device buffer of zeros, and returns its contents for the caller to fill in. An Error
/// if no NPU could address it.
base::ByteSpan add_constants(runtime::Program& program, std::string name, uint64_t size);

/// The operation that keeps the real values of int8 or uint8 in the other of the two, `type`.
ir::Operation change_of_sign(ElementType type);

}  // namespace npuforge::compiler
