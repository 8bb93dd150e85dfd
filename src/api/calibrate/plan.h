// Which operators become int8, and why the others do not.
#pragma once

#include <map>
#include <string>

#include "api/calibrate/float_graph.h"
#include "api/calibrate/statistics.h"

namespace npuforge::calibration {

/// Tensors that must not be rounded, with the reason for the user.
using Bars = std::map<ir::TensorId, std::string>;

/// Those that mix ranges or are not finite. `extremes` has an entry for each tensor.
Bars find_bars(const FloatGraph& floats, std::span<const Extremes> extremes);

/// Layers become int8, and so does what lies between them. What comes after the last ones costs
/// little in float, and is where models join values of different units.
class Plan {
 public:
  /// `floats` must outlive it.
  Plan(const FloatGraph& floats, const Bars& bars);

  bool is_int8(size_t index) const { return reasons_[index].empty(); }
  /// Why the operator stays in float.
  const std::string& reason(size_t index) const { return reasons_[index]; }

  bool is_made_in_int8(ir::TensorId id) const;
  /// It gets an int8 form. What lies inside a fused operator, as a sum before its ReLU, does not.
  bool is_rounded(ir::TensorId id) const;
  /// The first rounded tensor at or after an int8 operator.
  ir::TensorId stored_result(size_t index) const;
  /// Of all multiply-adds, from 0 to 1.
  double int8_share() const;

 private:
  bool is_read_in_int8(ir::TensorId id) const;
  bool is_made_by_table(ir::TensorId id) const;
  std::string first_objection(size_t index, const Bars& bars) const;
  std::string later_objection(size_t index) const;

  const FloatGraph* floats_;
  std::vector<std::string> reasons_;
  double multiply_adds_ = 0;
};

}  // namespace npuforge::calibration
