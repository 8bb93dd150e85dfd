#include "targets/vivante/compile/kinds.h"

#include "compiler/byte_functions.h"
#include "compiler/limits.h"

namespace npuforge::vivante {

using compiler::is_one_of;

Kinds kind_of(const ir::Operation& operation) {
  if (is_one_of<ir::Conv2d, ir::DepthwiseConv2d, ir::FullyConnected>(operation)) return kWeighted;
  if (is_one_of<ir::Add>(operation)) return kAdd;
  if (is_one_of<ir::Pad>(operation)) return kPad;
  if (is_one_of<ir::Reshape>(operation)) return kReshape;
  if (is_one_of<ir::Quantize, ir::Requantize>(operation)) return kTable;
  if (is_one_of<ir::AveragePool2d, ir::Mean>(operation)) return kAverage;
  if (is_one_of<ir::Concatenate, ir::Slice>(operation)) return kRanges;
  if (const auto* pool = std::get_if<ir::Pool2d>(&operation))
    return pool->average ? kAverage : kMaximum;
  if (const auto* combine = std::get_if<ir::Combine>(&operation)) {
    using enum ir::Combine::Rule;
    return combine->rule == kSum || combine->rule == kDifference ? kAdd : kNone;
  }
  return compiler::is_byte_function(operation) ? kTable : kNone;
}

}  // namespace npuforge::vivante
