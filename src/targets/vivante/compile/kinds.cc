#include "targets/vivante/compile/kinds.h"

namespace npuforge::vivante {
namespace {

template <typename... Operations>
bool is_one_of(const ir::Operation& operation) {
  return (std::holds_alternative<Operations>(operation) || ...);
}

}  // namespace

Kinds kind_of(const ir::Operation& operation) {
  if (is_one_of<ir::Conv2d, ir::DepthwiseConv2d, ir::FullyConnected>(operation)) return kWeighted;
  if (is_one_of<ir::Add>(operation)) return kAdd;
  if (is_one_of<ir::Pad>(operation)) return kPad;
  if (is_one_of<ir::Reshape>(operation)) return kReshape;
  if (is_one_of<ir::Map, ir::Lookup, ir::Quantize, ir::Requantize>(operation)) return kTable;
  if (is_one_of<ir::AveragePool2d, ir::Mean>(operation)) return kAverage;
  if (is_one_of<ir::Concatenate, ir::Slice>(operation)) return kRanges;
  if (const auto* pool = std::get_if<ir::Pool2d>(&operation))
    return pool->average ? kAverage : kMaximum;
  if (const auto* combine = std::get_if<ir::Combine>(&operation)) {
    using enum ir::Combine::Rule;
    return combine->rule == kSum || combine->rule == kDifference ? kAdd : kNone;
  }
  const auto* elementwise = std::get_if<ir::Elementwise>(&operation);
  return elementwise && elementwise->function == ir::Function::kClamp ? kTable : kNone;
}

}  // namespace npuforge::vivante
