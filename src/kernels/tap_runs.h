// Which taps of a GeneralConvolution fall inside its input. Private to this folder.
#pragma once

#include <algorithm>

#include "base/arithmetic.h"
#include "kernels/general_convolution.h"

namespace npuforge::kernels {

/// The taps that one output position sums along one axis, in rising order. Step i of `count` pairs
/// tap `tap + i * tap_step` with position `input + i * input_step`.
struct TapRun {
  int64_t count = 0;
  int64_t tap = 0;
  int64_t tap_step = 1;
  int64_t input = 0;
  int64_t input_step = 1;
};

inline TapRun taps_inside(const GeneralConvolution& convolution, size_t axis_index,
                          int32_t output) {
  const WindowAxis& axis = convolution.axes[axis_index];
  if (convolution.form == GeneralConvolution::Form::kTransposed) {
    const int64_t reach = int64_t{output} + axis.pad_before;
    if (reach < 0) return {};
    const int64_t input = std::min<int64_t>(reach / axis.stride, axis.input - 1);
    const int64_t tap = reach - input * axis.stride;
    if (tap >= axis.taps) return {};
    const int64_t count = std::min(base::ceil_div(axis.taps - tap, axis.stride), input + 1);
    return {count, tap, axis.stride, input, -1};
  }
  const int64_t start = axis.position(output, 0);
  const auto taps_before = [&](int64_t position) {
    const int64_t distance = std::max<int64_t>(position - start, 0);
    return std::min<int64_t>(base::ceil_div(distance, axis.dilation), axis.taps);
  };
  const int64_t tap = taps_before(0);
  const int64_t count = taps_before(axis.input) - tap;
  if (count <= 0) return {};
  return {count, tap, 1, start + tap * axis.dilation, axis.dilation};
}

/// The product of one field over all three axes.
inline size_t volume(const GeneralConvolution& convolution, int32_t WindowAxis::*field) {
  size_t product = 1;
  for (const WindowAxis& axis : convolution.axes) product *= axis.*field;
  return product;
}

}  // namespace npuforge::kernels
