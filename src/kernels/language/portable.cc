// The plain twins.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "base/bytes.h"
#include "kernels/language/tables.h"
#include "numeric/float16.h"

namespace npuforge::kernels {
namespace {

void quantize(const float* values, size_t groups, ActivationGroup* quantized) {
  for (size_t index = 0; index < groups; ++index, values += kGroupInputs) {
    ActivationGroup& group = quantized[index];
    float largest = kLeastActivationRange;
    for (size_t i = 0; i < kGroupInputs; ++i) largest = std::max(largest, std::abs(values[i]));
    int sum = 0;
    for (size_t i = 0; i < kGroupInputs; ++i) {
      group.codes[i] = static_cast<int8_t>(std::lrint(values[i] * (127 / largest)));
      sum += group.codes[i];
    }
    const bool numbers = std::all_of(values, values + kGroupInputs,
                                     [](float value) { return std::isfinite(value); });
    group.scale = numbers ? largest / 127 : NAN;
    group.sum = group.scale * static_cast<float>(sum);
    group.centring4 = -8 * sum;
    group.centring8 = -128 * sum;
  }
}

constexpr size_t kHalfPanel = kPanelRows / 2;

float scale_of_row(const uint8_t* scales, size_t row) {
  const size_t place = row % kHalfPanel * 2 + row / kHalfPanel;
  return std::bit_cast<float>(uint32_t{base::load<uint16_t>(scales + place * 2)} << 16);
}

/// The codes of one row of a group, less the code of zero.
void unpack_row(PanelFormat format, const uint8_t* group, size_t row, int16_t* codes) {
  const bool nibbles = format != PanelFormat::kCentred8;
  const uint8_t* step = group + (nibbles ? row % kHalfPanel : row) * kStepInputs;
  const int shift = nibbles && row >= kHalfPanel ? 4 : 0;
  const int mask = nibbles ? 0x0F : 0xFF;
  for (size_t input = 0; input < kGroupInputs; input += kStepInputs, step += step_bytes(format)) {
    for (size_t i = 0; i < kStepInputs; ++i) {
      codes[input + i] = static_cast<int16_t>((step[i] >> shift & mask) - zero_code(format));
    }
  }
}

void multiply_panels(const PanelProduct& product) {
  const PanelFormat format = product.format;
  for (size_t row = 0; row < product.panels * kPanelRows; ++row) {
    float* output = product.output + row;
    for (size_t token = 0; token < product.tokens; ++token) {
      output[token * product.output_stride] = 0;
    }
    for (size_t index = 0; index < product.groups; ++index) {
      const uint8_t* group =
          product.weights + (row / kPanelRows * product.groups + index) * group_bytes(format);
      const uint8_t* scales = group + kGroupSteps * step_bytes(format);
      const float scale = scale_of_row(scales, row % kPanelRows);
      const float minimum = format == PanelFormat::kAffine4
                                ? scale_of_row(scales + kScaleBytes, row % kPanelRows)
                                : 0;
      int16_t codes[kGroupInputs];
      unpack_row(format, group, row % kPanelRows, codes);
      for (size_t token = 0; token < product.tokens; ++token) {
        const ActivationGroup& inputs = product.activations[token * product.groups + index];
        int dot = 0;
        for (size_t i = 0; i < kGroupInputs; ++i) dot += codes[i] * inputs.codes[i];
        output[token * product.output_stride] +=
            static_cast<float>(dot) * (scale * inputs.scale) + minimum * inputs.sum;
      }
    }
  }
}

void rms_norm(const float* values, const float* gains, size_t count, float epsilon, float* output) {
  float squares = 0;
  for (size_t i = 0; i < count; ++i) squares += values[i] * values[i];
  const float factor = 1 / std::sqrt(squares / static_cast<float>(count) + epsilon);
  for (size_t i = 0; i < count; ++i) output[i] = values[i] * factor * gains[i];
}

void add(const float* addends, size_t count, float* sums) {
  for (size_t i = 0; i < count; ++i) sums[i] += addends[i];
}

void rotate(const float* cosines, const float* sines, size_t pairs, float* values) {
  for (size_t i = 0; i < pairs; ++i) {
    const float first = values[i];
    const float second = values[pairs + i];
    values[i] = first * cosines[i] - second * sines[i];
    values[pairs + i] = second * cosines[i] + first * sines[i];
  }
}

void silu_gate(const float* gates, const float* values, size_t count, float* output) {
  for (size_t i = 0; i < count; ++i) output[i] = gates[i] / (1 + std::exp(-gates[i])) * values[i];
}

void gelu_gate(const float* gates, const float* values, size_t count, float* output) {
  const float root = std::sqrt(2 / std::numbers::pi_v<float>);
  for (size_t i = 0; i < count; ++i) {
    const float x = gates[i];
    output[i] = x / 2 * (1 + std::tanh(root * (x + 0.044715F * x * x * x))) * values[i];
  }
}

void softmax(float scale, size_t count, float* values) {
  const float largest = *std::max_element(values, values + count);
  float sum = 0;
  for (size_t i = 0; i < count; ++i) {
    values[i] = std::exp((values[i] - largest) * scale);
    sum += values[i];
  }
  for (size_t i = 0; i < count; ++i) values[i] /= sum;
}

/// `Element` is float, or uint16_t for the bits of a float16.
template <typename Element>
void store_in_cache(const float* values, size_t count, size_t stride, uint8_t* cached) {
  for (size_t i = 0; i < count; ++i, cached += stride * sizeof(Element)) {
    if constexpr (std::is_same_v<Element, float>) {
      base::store(cached, values[i]);
    } else {
      base::store(cached, numeric::to_float16(values[i]));
    }
  }
}

template <typename Element>
float load_from_cache(const uint8_t* cached, size_t index) {
  const auto element = base::load<Element>(cached + index * sizeof(Element));
  if constexpr (std::is_same_v<Element, float>) {
    return element;
  } else {
    return numeric::from_float16(element);
  }
}

template <typename Element>
void multiply_cache(const CacheProduct& product) {
  for (size_t i = 0; i < product.depth; ++i) {
    for (size_t first = 0; first < product.columns; first += kCacheColumnMultiple) {
      float cached[kCacheColumnMultiple];
      for (size_t j = 0; j < kCacheColumnMultiple; ++j) {
        cached[j] = load_from_cache<Element>(product.cached, i * product.columns + first + j);
      }
      for (size_t row = 0; row < product.rows; ++row) {
        const float factor = product.factors[row * product.factor_stride + i];
        float* output = product.output + row * product.output_stride + first;
        for (size_t j = 0; j < kCacheColumnMultiple; ++j) output[j] += factor * cached[j];
      }
    }
  }
}

template <typename Element>
constexpr LanguageKernels plain_table(std::string_view name) {
  return {
      .name = name,
      .quantize = quantize,
      .multiply_panels = multiply_panels,
      .rms_norm = rms_norm,
      .add = add,
      .rotate = rotate,
      .silu_gate = silu_gate,
      .gelu_gate = gelu_gate,
      .softmax = softmax,
      .cache_element_bytes = sizeof(Element),
      .store_in_cache = store_in_cache<Element>,
      .multiply_cache = multiply_cache<Element>,
  };
}

}  // namespace

constinit const LanguageKernels kPortableLanguageKernels = plain_table<uint16_t>("portable");
constinit const LanguageKernels kPreciseLanguageKernels = plain_table<float>("precise");

}  // namespace npuforge::kernels
