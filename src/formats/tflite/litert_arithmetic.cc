#include "formats/tflite/litert_arithmetic.h"

#include <algorithm>
#include <cmath>

namespace npuforge::tflite {

using numeric::Rescale;
using numeric::Rounding;

RealRange range_of(Activation activation) {
  switch (activation) {
    case Activation::kNone:
      return {};
    case Activation::kRelu:
      return {.min = 0};
    case Activation::kReluMinus1To1:
      return {-1, 1};
    case Activation::kRelu6:
      return {0, 6};
  }
  base::reject("the fused activation {} is not supported", static_cast<int>(activation));
}

int64_t nearest(float value) {
  return std::llround(std::min<double>(INT32_MAX, std::max<double>(INT32_MIN, value)));
}

Rescale rounding_in_float64(double factor) {
  return Rescale::from_factor(factor, Rounding::kFloat64);
}

Rescale rounding_once_in_15_bits(double factor) {
  const Rescale full = rounding_twice(factor);
  return {std::min<int64_t>((full.multiplier + (1 << 15)) >> 16, INT16_MAX), full.shift - 16,
          Rounding::kHalfUp};
}

Value clamp(Lowering& lowering, const Value& value, RealRange activation) {
  if (std::isinf(activation.min) && std::isinf(activation.max)) return value;
  double min = activation.min;
  double max = activation.max;
  if (value.is_quantized()) {
    const ir::Epilogue stored = epilogue_for(value, {}, activation);
    const numeric::IntegerRange range = numeric::range_of(value.type);
    if (stored.min == range.lowest && stored.max == range.highest) return value;
    min = stored.min;
    max = stored.max;
  }
  return lowering.apply(
      ir::Elementwise{ir::Function::kClamp},
      {value, lowering.scalar(value.type, min), lowering.scalar(value.type, max)});
}

Value dequantize(Lowering& lowering, const Value& value) {
  constexpr ElementType kReal = ElementType::kFloat32;
  if (numeric::is_float(value.type)) return lowering.convert(value, kReal);
  const ir::Quantization& quantization = value.quantization;
  if (quantization.scales.size() <= 1) {
    expect_quantized(value);
    if (numeric::is_8_bit(value.type))
      return lowering.apply(ir::Dequantize{}, {value}, bare(kReal));
    return lowering.apply(ir::Cast{}, {value}, bare(kReal));
  }
  ir::Shape shape(value.rank(), 1);
  shape[quantization.axis] = value.shape[quantization.axis];
  const auto along_axis = [&](const auto& list) {
    return lowering.constant(kReal, shape, std::vector<double>(list.begin(), list.end()));
  };
  const Value steps =
      lowering.apply(ir::Elementwise{ir::Function::kSubtract},
                     {lowering.convert(value, kReal), along_axis(quantization.zero_points)});
  return lowering.apply(ir::Elementwise{ir::Function::kMultiply},
                        {steps, along_axis(quantization.scales)});
}

}  // namespace npuforge::tflite
