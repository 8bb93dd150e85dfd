// What the NPU can run: a table of limits for each precision, and one for what only moves values.
#pragma once

#include "compiler/limits.h"

namespace npuforge::rockchip::compile {

using compiler::is_one_of;
using compiler::unless;
using compiler::Violation;
using Limit = compiler::Limit<ir::Node>;
using Limits = compiler::Limits<ir::Node>;

/// Of the operators of movement.h, whatever their type.
const Limits& movement_limits();
/// Of the others: those whose first output is a float, which the NPU computes in float16.
const Limits& float_limits();
const Limits& int8_limits();

// Limits that several tables have.

constexpr int64_t kMostTensorBytes = int64_t{1} << 28;
Violation has_small_tensors(const ir::Node& node);
constexpr std::string_view kSmallTensors =
    "a tensor may take 256 MiB, with the channels of each pixel padded to 16 bytes";

Violation has_constants_in_range(const ir::Node& node);
constexpr std::string_view kConstantsInRange =
    "float constants must lie in FP16's range, up to 65504";

}  // namespace npuforge::rockchip::compile
