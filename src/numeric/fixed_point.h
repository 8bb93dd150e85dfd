// Functions in integer arithmetic. Each rounding is the one that gives LiteRT's results.
#pragma once

#include <array>
#include <functional>

#include "numeric/rescale.h"

namespace npuforge::numeric {

/// The nearest number with that many fraction bits.
int32_t fixed(double value, int fraction_bits);

/// 1 / value in Q0.31, for a value in [1, 2) in unsigned Q1.31.
int32_t reciprocal(uint32_t value);

/// Multiplication by 1 / sqrt(value), or by nearly 1 for a value below 2.
Rescale reciprocal_root(int32_t value);

/// A function from int16 to int16 as 512 straight pieces.
class InterpolatedTable {
 public:
  /// What a stored value stands for. The corners are computed in `Real`, float or double.
  template <typename Real>
  struct Steps {
    Real scale;
    int32_t zero_point;
  };

  /// `function` is on real values. The output's zero point is taken to be 0.
  template <typename Real>
  InterpolatedTable(Steps<Real> input, Steps<Real> output,
                    const std::function<Real(Real)>& function);

  /// `value` saturates to int16.
  int32_t at(int64_t value) const;

 private:
  static constexpr int kPieces = 512;
  std::array<int16_t, kPieces + 1> corners_{};
};

}  // namespace npuforge::numeric
