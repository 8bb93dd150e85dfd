// The scale and the zero point of each tensor that is rounded.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>

#include "api/calibrate/plan.h"

namespace npuforge::calibration {

/// The real values that int8 stands for.
struct Grid {
  float scale = 1;
  int32_t zero_point = 0;

  static Grid covering(Interval range);

  int8_t stored(float value) const {
    const float steps = std::rint(value / scale) + static_cast<float>(zero_point);
    return static_cast<int8_t>(std::min(std::max(-128.0F, steps), 127.0F));
  }
  float rounded(float value) const {
    return scale * static_cast<float>(stored(value) - zero_point);
  }
  ir::Quantization quantization() const { return {{scale}, {zero_point}}; }
};

using Grids = std::map<ir::TensorId, Grid>;

/// The part of a tensor's values that its readers tell apart. Hard-swish, for one, gives 0 for all
/// below -3.
ir::RealRange range_that_matters(const FloatGraph& floats, ir::TensorId id);

/// The grids with the least squared error. `histograms` has an entry for each tensor.
Grids choose_grids(const FloatGraph& floats, const Plan& plan,
                   std::span<const Histogram> histograms);

}  // namespace npuforge::calibration
