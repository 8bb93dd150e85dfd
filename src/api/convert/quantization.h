// LiteRT's ways of making an 8-bit value, of which RESCALE has only some. The others are step
// functions of at most 256 steps, so they can be compared with a RESCALE at every step, and where
// none agrees, be had exactly from an estimate and a table of where the steps begin.
#pragma once

#include "api/convert/arithmetic.h"
#include "ir/graph.h"

namespace npuforge::convert {

/// How the exporter holds an 8-bit tensor.
inline Side side_of(const ir::Tensor& tensor) {
  return {ElementType::kInt8, tensor.zero_point() - offset_of(tensor.type)};
}

/// The epilogue's clamp, unless it clamps nothing.
Value activate(Arithmetic& math, const Value& value, const ir::Epilogue& epilogue,
               ElementType type);

/// All of the epilogue, on int32 sums whose last dimension is the channel.
Value requantize(Arithmetic& math, const Value& sums, const ir::Epilogue& epilogue,
                 const ir::Tensor& output);

Value quantize(Arithmetic& math, const Value& floats, const ir::Tensor& output, bool ties_to_even);

/// An 8-bit input of an ADD or its like as an int32 at the common scale, in two steps.
Value at_common_scale(Arithmetic& math, const Value& bytes, const ir::Tensor& tensor,
                      int headroom_bits, const numeric::Rescale& rescale);

/// The int32 sum of both inputs of an 8-bit ADD, each at the common scale.
Value add_at_common_scale(Arithmetic& math, const ir::Node& node, const ir::Add& add,
                          const std::array<Value, 2>& inputs);

}  // namespace npuforge::convert
