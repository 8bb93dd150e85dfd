// Why two float operations are exact. Let the factor be a multiple of 2^-45 from 2^-15 to 8. Its
// `high` part is a multiple of 2^-21 and its `low` part the rest, so each fits a float.
//
// A sum x whose byte is not clamped is below 257 * 2^15 in magnitude, and so fits a float too.
// x * low + offset is then below 8, and rounding it down to a float passes no multiple of 2^-21.
// x * high is such a multiple, so the total passes no integer, nor does rounding that down. Every
// step is monotonic, which settles the sums that are clamped.
#include "kernels/drivers/float_scaling.h"

#include <cmath>

namespace npuforge::kernels {
namespace {

using numeric::Rescale;
using numeric::Rounding;

constexpr int kFractionBits = 45;
constexpr int kLowBits = 24;
constexpr int64_t kOne = int64_t{1} << kFractionBits;
constexpr double kLeastFactor = 0x1p-15;
constexpr double kFactorLimit = 8;

/// floor(x * slope + offset), in steps of 2^-kFractionBits.
struct Line {
  int64_t slope = 0;
  int64_t offset = kOne / 2;
  int64_t negative_offset = kOne / 2;
};

/// Whether both reach each value inside the clamp at the same sum.
bool steps_agree(const Line& line, const Rescale& rescale, const Epilogue& epilogue) {
  for (int64_t value = epilogue.min - epilogue.zero_point + 1;
       value <= epilogue.max - epilogue.zero_point; ++value) {
    const auto first =
        static_cast<int32_t>(value > 0 ? base::ceil_div(value * kOne - line.offset, line.slope)
                                       : (value * kOne - line.negative_offset) / line.slope);
    if (rescale.apply(first) < value || rescale.apply(first - 1) >= value) return false;
  }
  return true;
}

std::optional<Line> line_of(const Rescale& rescale, const Epilogue& epilogue) {
  const double factor = rescale.factor();
  if (factor < kLeastFactor || factor >= kFactorLimit) return std::nullopt;
  Line line{std::llround(factor * kOne)};
  if (rescale.rounding == Rounding::kFloat64) {
    if (steps_agree(line, rescale, epilogue)) return line;
    line.negative_offset -= kOne >> (kLowBits + 1);  // to the float below, for ties away from zero
    return steps_agree(line, rescale, epilogue) ? std::optional(line) : std::nullopt;
  }
  // A factor in range has a shift of at most kFractionBits. requantizer.cc derives the offsets.
  if (rescale.rounding == Rounding::kDouble && rescale.shift > 31) {
    line.offset += kOne >> (rescale.shift - 30);
    line.negative_offset -= kOne >> (rescale.shift - 30);
  }
  return line;
}

/// Whether neither the rescale nor the conversion from a float leaves 32 bits.
bool never_wraps(const Rescale& rescale, SumRange range) {
  const double largest = std::max(-1.0 * range.least, 1.0 * range.greatest);
  const bool raised = rescale.rounding == Rounding::kDouble && rescale.shift < 31;
  return largest * rescale.factor() < 0x1p30 && (!raised || largest < std::ldexp(1, rescale.shift));
}

/// Training leaves dead channels, whose factors are tiny and whose bytes never change.
std::optional<Line> level_line(const Rescale& rescale, const Epilogue& epilogue, SumRange range) {
  const auto value = [&](int32_t sum) {
    return std::clamp(rescale.apply(sum), epilogue.min - epilogue.zero_point,
                      epilogue.max - epilogue.zero_point);
  };
  if (value(range.least) != value(range.greatest)) return std::nullopt;
  return Line{0, value(range.least) * kOne, value(range.least) * kOne};
}

float to_float(int64_t steps) { return static_cast<float>(steps) / kOne; }

}  // namespace

std::optional<FloatScaling> FloatScaling::of(const Epilogue& epilogue,
                                             std::span<const SumRange> ranges, size_t channels) {
  FloatScaling scaling(channels);
  std::optional<Line> sloped;
  for (size_t channel = 0; channel < channels; ++channel) {
    const Rescale& rescale = epilogue.rescale(channel % ranges.size());
    const SumRange range = ranges[channel % ranges.size()];
    if (!never_wraps(rescale, range)) return std::nullopt;
    if (channel == 0 || epilogue.rescales.size() > 1) sloped = line_of(rescale, epilogue);
    const std::optional<Line> line = sloped ? sloped : level_line(rescale, epilogue, range);
    if (!line) return std::nullopt;
    const int64_t low = line->slope % (int64_t{1} << kLowBits);
    scaling.high_.data()[channel] = to_float(line->slope - low);
    scaling.low_.data()[channel] = to_float(low);
    scaling.offsets_.data()[channel] = to_float(line->offset);
    scaling.negative_offsets_.data()[channel] = to_float(line->negative_offset);
    // With either offset, a negative sum gives at most the zero point.
    scaling.sign_matters_ |=
        line->negative_offset != line->offset && epilogue.min < epilogue.zero_point;
  }
  return scaling;
}

FloatScales FloatScaling::scales() const {
  return {high_.data(), low_.data(), offsets_.data(),
          sign_matters_ ? negative_offsets_.data() : nullptr};
}

}  // namespace npuforge::kernels
