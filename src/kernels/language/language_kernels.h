// The arithmetic of a language model, as one table for each instruction set.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "kernels/language/panels.h"

namespace npuforge::kernels {

/// The columns of a CacheProduct are a multiple of this.
constexpr size_t kCacheColumnMultiple = 16;

/// output[row][column] += the sum over i of factors[row][i] * cached[i][column], in the order of i.
/// Both halves of attention are this: queries by transposed keys, and their softmax by values.
struct CacheProduct {
  const float* factors;
  size_t factor_stride;
  size_t rows;
  /// [depth][columns] elements of the cache
  const uint8_t* cached;
  size_t depth;
  size_t columns;
  float* output;
  size_t output_stride;
};

/// Tables agree up to the rounding of floats. Within one, the result for a token or a row does not
/// depend on which others are computed with it.
struct LanguageKernels {
  std::string_view name;

  void (*quantize)(const float* values, size_t groups, ActivationGroup* quantized);
  void (*multiply_panels)(const PanelProduct& product);

  /// gains * values / sqrt(mean(values^2) + epsilon). `output` may be `values`.
  void (*rms_norm)(const float* values, const float* gains, size_t count, float epsilon,
                   float* output);
  void (*add)(const float* addends, size_t count, float* sums);
  /// Turns each pair (values[i], values[pairs + i]) by its angle.
  void (*rotate)(const float* cosines, const float* sines, size_t pairs, float* values);
  /// activation(gates) * values. GELU is the tanh approximation.
  void (*silu_gate)(const float* gates, const float* values, size_t count, float* output);
  void (*gelu_gate)(const float* gates, const float* values, size_t count, float* output);
  /// softmax(scale * values), for a positive scale.
  void (*softmax)(float scale, size_t count, float* values);

  /// 2 for float16, 4 for float32.
  size_t cache_element_bytes;
  /// Writes `values` as elements of the cache, `stride` elements apart.
  void (*store_in_cache)(const float* values, size_t count, size_t stride, uint8_t* cached);
  void (*multiply_cache)(const CacheProduct& product);
};

/// The tables that this processor runs, slowest first. The first is the plain twin of the others.
std::span<const LanguageKernels* const> supported_language_kernels();

/// The fastest, or the one that NPUFORGE_ISA names.
const LanguageKernels& default_language_kernels();

/// The plain table, but with a cache of float32.
extern const LanguageKernels kPreciseLanguageKernels;

}  // namespace npuforge::kernels
