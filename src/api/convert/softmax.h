// Softmax over the last dimension of a tensor of rank 1 or more.
#pragma once

#include "api/convert/arithmetic.h"

namespace npuforge::convert {

Value softmax_of_floats(Arithmetic& math, const Value& logits, float beta);

/// In LiteRT's fixed point. `step` is beta times the scale of the int8 logits; the result is in
/// steps of 1/256 from -128.
Value softmax_of_bytes(Arithmetic& math, const Value& logits, double step);

}  // namespace npuforge::convert
