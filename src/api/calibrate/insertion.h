#pragma once

#include "api/calibrate/ranges.h"

namespace npuforge::calibration {

/// The result of one operator in both graphs, with its elements in the same order.
struct Twins {
  ir::TensorId exact;
  ir::TensorId quantized;  ///< float32 too, if the operator stayed so
};

struct QuantizedGraph {
  ir::Graph graph;  ///< verified
  /// By the index of the float graph's operator. Those that were joined into another have none.
  std::map<size_t, Twins> results;
};

/// Surrounds the plan's int8 operators with Dequantizes and Quantizes, as a quantised ONNX file has
/// them, and lets the compiler join each such group. `extremes` has an entry for each tensor.
QuantizedGraph quantize(const FloatGraph& floats, const Plan& plan, const Grids& grids,
                        std::span<const Extremes> extremes, bool per_channel);

}  // namespace npuforge::calibration
