// What convolutions and pools share: their attributes, and the way to channels-last and back.
#pragma once

#include "formats/onnx/call.h"
#include "ir/weighted_layer.h"

namespace npuforge::onnx {

/// One for each spatial axis, with the explicit padding alone.
std::vector<ir::Reach> stated_window(const Call& call, const ir::Shape& taps);

/// The same with the padding that `auto_pad` asks for over `image`, which has its channels first.
std::vector<ir::Reach> window_over(const Call& call, const Value& image, const ir::Shape& taps);

/// From the first tap to the last, both included.
inline int64_t span_of(const ir::Reach& reach) {
  return int64_t{reach.taps - 1} * reach.dilation + 1;
}

/// A Graph's windows have at least two axes, so a sequence becomes an image of one row.
Value with_a_row(const Value& value);
std::vector<ir::Reach> with_a_row(std::vector<ir::Reach> window);

Value to_channels_last(const Value& image);
/// Undoes that for an image that had `rank` dimensions.
Value to_channels_first(const Value& image, int32_t rank);

/// ONNX's Conv, of floats or of signed integers.
Value convolve(const Call& call, const Value& image, const Value& weights,
               const std::optional<Value>& bias, const ZeroPoints& zero_points = {});

/// ONNX's Gemm, with the attributes of `call`.
Value general_product(const Call& call, const Value& left, const Value& right,
                      const std::optional<Value>& addend);

/// An AveragePool whose `count_include_pad` also counts what `ceil_mode` adds.
Value average_whole_windows(Call& call);

}  // namespace npuforge::onnx
