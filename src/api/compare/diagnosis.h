// Why a layer is wrong, judged by the pattern of its errors.
#pragma once

#include <span>

#include "api/compare/values.h"
#include "npuforge/compare.h"

namespace npuforge::api {

/// `actual` is what the target made of the reference's input, and differs from `expected`.
/// `warnings` are the layer's own, which are the suspects if the errors show no pattern.
Cause diagnose(const ir::Tensor& tensor, const Values& expected, const Values& actual,
               std::span<const Cause> warnings);

}  // namespace npuforge::api
