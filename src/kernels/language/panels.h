// Weights and activations as the matrix kernels of language models read them.
//
// Both are cut into groups of 32 inputs, each with its own scale. A panel is 32 rows of weights,
// stored group after group, so that a product reads memory once, from front to back. A group of a
// panel holds, each part a whole number of cache lines:
//
//   codes   8 steps of 4 inputs. A step gives each row 4 adjacent bytes, which is what an integer
//           dot product instruction consumes. With 8 bits it has rows 0 to 31; with 4 bits, rows
//           0 to 15 in the low nibbles and rows 16 to 31 in the high ones
//   scales  32 bfloat16, in the order 0, 16, 1, 17, ..., so that a shift and a mask widen them
//   minima  the same, in the format that has them
#pragma once

#include <cstddef>
#include <cstdint>

namespace npuforge::kernels {

constexpr size_t kPanelRows = 32;
constexpr size_t kGroupInputs = 32;
constexpr size_t kStepInputs = 4;
constexpr size_t kGroupSteps = kGroupInputs / kStepInputs;
constexpr size_t kScaleBytes = kPanelRows * sizeof(uint16_t);

/// Codes are unsigned.
enum class PanelFormat {
  kCentred4,  ///< scale * (code - 8)
  kAffine4,   ///< scale * code + minimum
  kCentred8,  ///< scale * (code - 128)
};

constexpr int zero_code(PanelFormat format) {
  return format == PanelFormat::kCentred8 ? 128 : format == PanelFormat::kCentred4 ? 8 : 0;
}

constexpr size_t step_bytes(PanelFormat format) {
  return kPanelRows * kStepInputs / (format == PanelFormat::kCentred8 ? 1 : 2);
}

constexpr size_t group_bytes(PanelFormat format) {
  return kGroupSteps * step_bytes(format) + (format == PanelFormat::kAffine4 ? 2 : 1) * kScaleBytes;
}

/// One group of a panel, spelled out.
struct WeightGroup {
  uint8_t codes[kGroupInputs][kPanelRows];
  /// bfloat16
  uint16_t scales[kPanelRows];
  uint16_t minima[kPanelRows];
};

/// Writes `group_bytes(format)` bytes.
void pack_group(const WeightGroup& group, PanelFormat format, uint8_t* packed);

/// Smaller activations share this range, so that the inverse of a scale is always finite.
constexpr float kLeastActivationRange = 1e-30F;

/// 32 activations, each scale * code, with codes from -127 to 127. If any is an infinity or a
/// NaN the scale is a NaN, so that damage reaches the result.
struct ActivationGroup {
  int8_t codes[kGroupInputs];
  float scale;
  /// scale times the sum of the codes: the factor of a row's minimum.
  float sum;
  /// The sum of the codes times -8 and -128. A dot product with unsigned codes starts from it.
  int32_t centring4;
  int32_t centring8;
};

/// output[token][row] = the sum over the inputs of weight[row][input] * activation[token][input].
struct PanelProduct {
  PanelFormat format;
  const uint8_t* weights;
  size_t panels;
  size_t groups;
  /// [tokens][groups]
  const ActivationGroup* activations;
  size_t tokens;
  float* output;
  size_t output_stride;
};

}  // namespace npuforge::kernels
