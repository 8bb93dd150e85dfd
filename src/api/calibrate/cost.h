// What int8 does to a model's values, by running it beside the float model.
#pragma once

#include "api/calibrate/insertion.h"
#include "api/calibrate/probe.h"

namespace npuforge::calibration {

/// Sums over pairs of a float value and its approximation.
class ErrorSums {
 public:
  /// A pair whose float value is not finite does not count.
  void add(float exact, float actual);
  void add(std::span<const float> exact, std::span<const float> actual);

  Deviation deviation() const;
  /// The power of the errors over the variance of the float values. A cosine would flatter values
  /// that share an offset, as logits do.
  double noise() const;

 private:
  double count_ = 0;
  double exact_sum_ = 0;
  double exact_squares_ = 0;
  double actual_squares_ = 0;
  double error_squares_ = 0;
  double max_error_ = 0;
};

struct Cost {
  std::vector<OutputCost> outputs;
  std::vector<LayerCost> layers;
  double noise = 0;  ///< that of the worst answer
};

/// `extremes` has an entry for each tensor of the float graph.
Cost measure(const FloatGraph& floats, const QuantizedGraph& quantized,
             std::span<const Extremes> extremes, const Samples& samples,
             kernels::Workspace& workspace, Stage stage);

}  // namespace npuforge::calibration
