// Arithmetic in float32 is on purpose: it is what decides LiteRT's ties.
#include "formats/tflite/litert_functions.h"

#include <algorithm>
#include <cmath>

#include "numeric/fixed_point.h"

namespace npuforge::tflite::stored {
namespace {

using numeric::Rescale;

/// Lets `function` work on steps from the zero points.
StoredFunction on_steps(const Encodings& encodings, StoredFunction function) {
  return [from = encodings.input.zero_point(), to = encodings.output.zero_point(),
          function = std::move(function)](int32_t value) { return function(value - from) + to; };
}

Rescale input_to_output(const Encodings& encodings) {
  return ir::input_to_output(encodings.input, encodings.output);
}

/// The logistic function in Q0.16, from 0 in steps of 1/24.
std::array<int32_t, 256> logistic_samples() {
  const auto exact = [](double step) { return 65536 / (1 + std::exp(-step / 24)); };
  std::array<int32_t, 256> samples{};
  for (int i = 0; i < 255; ++i) {
    // A sample takes over half of the error in the middle of the line to the next.
    const double error = exact(i + 0.5) - (exact(i) + exact(i + 1)) / 2;
    samples[i] = static_cast<int32_t>(std::lround(exact(i) + error / 2));
  }
  samples.back() = UINT16_MAX;
  return samples;
}

/// int16 logistic and tanh share these samples, since tanh x = 2 logistic 2x - 1.
StoredFunction s_curve(float input_scale, bool is_tanh) {
  // The argument is in steps of 1 / (3 * 4096).
  double factor = input_scale * 4096.0 * 3;
  const double exponent = std::log2(input_scale) + 12;
  const double whole = std::round(exponent);
  if (std::abs(exponent - whole) < 1e-3 && (whole == 0 || (is_tanh && whole == 1)))
    factor = 3 * (whole + 1);
  int shift = 0;
  for (; factor <= INT16_MAX / 2.0 && shift <= 30; ++shift) factor *= 2;
  const int64_t multiplier = nearest(static_cast<float>(std::floor(factor)));

  return [=, samples = logistic_samples()](int32_t value) {
    const int64_t argument = (value * multiplier + (int64_t{1} << shift >> 1)) >> shift;
    const int bits = is_tanh ? 8 : 9;
    const int64_t index = std::abs(argument) >> bits;
    int64_t height = (is_tanh ? 0xFFFF : 0xFFFE) << bits;
    if (index < 255) {
      height = (samples[index] << bits) +
               (samples[index + 1] - samples[index]) * (std::abs(argument) - (index << bits));
    }
    const int64_t above_half =
        (height - (1 << (15 + bits)) + (is_tanh ? 128 : 512)) >> (is_tanh ? 8 : 10);
    return (is_tanh ? 0 : 1 << 14) + (argument < 0 ? -above_half : above_half);
  };
}

int32_t saturate_to_int16(int64_t value) {
  return static_cast<int32_t>(std::clamp<int64_t>(value, INT16_MIN, INT16_MAX));
}

/// The rounded product of `value` and the upper half of the multiplier, without the shift.
int32_t times_fraction(int32_t value, const Rescale& rescale) {
  return saturate_to_int16((value * rescale.multiplier + (1 << 14)) >> 15);
}

}  // namespace

StoredFunction sampled(const Encodings& encodings, const std::function<float(float)>& function) {
  const auto& [input, output] = encodings;
  if (input.type == ElementType::kInt16) {
    const numeric::InterpolatedTable table({input.scale(), input.zero_point()},
                                           {output.scale(), output.zero_point()}, function);
    return [table](int32_t value) { return table.at(value); };
  }
  return on_steps(encodings,
                  [function, scale = input.scale(), inverse = 1 / output.scale()](int32_t steps) {
                    return nearest(function(scale * static_cast<float>(steps)) * inverse);
                  });
}

StoredFunction absolute(const Encodings& encodings) {
  return on_steps(encodings, [rescale = input_to_output(encodings)](int32_t steps) {
    return rescale.apply(std::abs(steps));
  });
}

StoredFunction hard_swish(const Encodings& encodings) {
  if (encodings.input.type == ElementType::kInt16) base::reject("it is not supported for int16");
  // In 16 bits throughout: the input with 7 more bits, times a gate in Q0.15.
  const float fine_scale = encodings.input.scale() / 128;
  const Rescale to_output = rounding_once_in_15_bits(fine_scale / encodings.output.scale());
  const Rescale to_gate = rounding_once_in_15_bits(fine_scale / (3.0F / 32768));
  if (to_output.shift < 15) base::reject("its output's scale is too small for its input's");
  return on_steps(encodings, [=](int32_t steps) {
    const int32_t fine = steps * 128;
    const int left = 15 - to_gate.shift;
    const int32_t ramp =
        left > 0 ? saturate_to_int16(
                       int64_t{2} *
                       times_fraction(saturate_to_int16(int64_t{fine} << (left - 1)), to_gate))
                 : numeric::shift_right_rounding(times_fraction(fine, to_gate), -left);
    const int32_t gate = (ramp + (1 << 15)) >> 1;
    return numeric::shift_right_rounding(gate * times_fraction(fine, to_output) / (1 << 15),
                                         to_output.shift - 15);
  });
}

StoredFunction leaky_relu(const Encodings& encodings, float alpha) {
  const Rescale leak =
      rounding_twice(double{encodings.input.scale()} * std::abs(alpha) / encodings.output.scale());
  return on_steps(encodings, [=, pass = input_to_output(encodings)](int32_t steps) {
    return steps >= 0 ? pass.apply(steps) : int64_t{leak.apply(steps)} * (alpha < 0 ? -1 : 1);
  });
}

StoredFunction logarithm(const Encodings& encodings) {
  const ir::Tensor& output = encodings.output;
  const float lowest =
      static_cast<float>(numeric::range_of(output.type).lowest - output.zero_point()) *
      output.scale();
  return sampled(encodings, [lowest](float x) { return x > 0 ? std::log(x) : lowest; });
}

StoredFunction logistic(const Encodings& encodings) {
  if (encodings.input.type == ElementType::kInt16) return s_curve(encodings.input.scale(), false);
  return sampled(encodings, [](float x) { return 1 / (1 + std::exp(-x)); });
}

StoredFunction reciprocal_root(const Encodings& encodings) {
  const auto& [input, output] = encodings;
  if (input.type == ElementType::kInt16) {
    return sampled(encodings, [highest = INT16_MAX * output.scale()](float x) {
      return x > 0 ? 1 / std::sqrt(x) : highest;
    });
  }
  constexpr int kFractionBits = 20;
  const Rescale rescale =
      rounding_twice(std::ldexp(1.0 / (std::sqrt(input.scale()) * output.scale()), -kFractionBits));
  return on_steps(encodings, [rescale](int32_t steps) {
    if (steps <= 0) return INT32_MAX;
    Rescale inverse = numeric::reciprocal_root(steps);
    inverse.shift -= kFractionBits;
    return rescale.apply(inverse.apply(1));
  });
}

StoredFunction relu(const Encodings& encodings, RealRange range) {
  const ir::Epilogue limits = epilogue_for(encodings.output, {}, range);
  const int32_t lowest = limits.min - encodings.output.zero_point();
  const int32_t highest = limits.max - encodings.output.zero_point();
  return on_steps(encodings, [=, rescale = input_to_output(encodings)](int32_t steps) {
    return std::clamp(rescale.apply(steps), lowest, highest);
  });
}

StoredFunction root(const Encodings& encodings) {
  return on_steps(
      encodings, [from = encodings.input.scale(), to = encodings.output.scale()](int32_t steps) {
        return nearest(std::trunc(std::sqrt(from * static_cast<float>(std::max(steps, 0))) / to));
      });
}

StoredFunction tanh(const Encodings& encodings) {
  if (encodings.input.type == ElementType::kInt16) return s_curve(encodings.input.scale(), true);
  return sampled(encodings, [](float x) { return std::tanh(x); });
}

}  // namespace npuforge::tflite::stored
