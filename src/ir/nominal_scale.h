// A model without scales gets made-up ones where its operators are fused into quantised layers.
// Users must not take those for the meaning of an input or an output.
#pragma once

#include "ir/tensor.h"

namespace npuforge::ir {

/// A single scale runs along no axis, which leaves that field, stored in .npuf files too, to say
/// so.
constexpr int32_t kNominalScaleAxis = INT32_MIN;

inline bool has_real_scale(const Tensor& tensor) {
  return tensor.quantization.per_tensor() && tensor.quantization.axis != kNominalScaleAxis;
}

}  // namespace npuforge::ir
