// How the sums of a quantised convolution become its int8 output.
#pragma once

#include <span>
#include <vector>

#include "targets/rockchip/compile/int8_arithmetic.h"
#include "targets/rockchip/compile/schedule.h"

namespace npuforge::rockchip::compile {

/// output = (sum of (input - its zero) * (weight - its zero) + bias) * factor + its zero, clamped.
/// Values and zero points are the device's int8.
struct QuantizedFilter {
  Filter filter;
  std::vector<uint8_t> weights;  ///< as `pack_weights` takes them
  std::vector<int32_t> biases;   ///< one for each output channel
  std::vector<double> factors;   ///< likewise
  int32_t input_zero = 0;
  int32_t weight_zero = 0;
  int32_t output_zero = 0;
  Clamp clamp;
};

struct Arithmetic {
  bool in_whole_steps = false;
  /// Factors that lie too far apart for multipliers of 15 bits need the convolution again, with
  /// each of these. Every channel is computed once, and is `idle` in the other results.
  std::vector<Stages> further;
  int32_t idle = 0;
};

/// Gives `convolution` its weights, its pad value and its stages. `in_whole_steps` asks for the
/// form that int8_arithmetic.h describes, which it gets if that is accurate.
Arithmetic set_arithmetic(const QuantizedFilter& layer, bool in_whole_steps,
                          Convolution& convolution, Schedule& schedule);

}  // namespace npuforge::rockchip::compile
