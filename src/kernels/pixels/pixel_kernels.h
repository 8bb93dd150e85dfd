// Arithmetic on lines of 8-bit pixels. A count may be any number, and nothing need be aligned.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace npuforge::kernels {

/// One byte for each of R, G, B and A, R lowest. Byte i of a line uses byte i % 4 of it.
using Channels = uint32_t;

constexpr Channels in_all_channels(uint8_t value) { return value * 0x01010101U; }

/// x becomes (x & keep) | set, by the arm that x > limit selects.
struct Threshold {
  struct Arm {
    Channels keep = 0;
    Channels set = 0;
  };
  Channels limit = 0;
  Arm above;
  Arm elsewhere;
};

/// ((a * alpha + b * beta + before_shift) >> kShift) + after_shift, clamped to a byte.
struct WeightedSum {
  static constexpr int kShift = 14;
  int16_t alpha = 0;
  int16_t beta = 0;
  int32_t before_shift = 0;
  uint8_t after_shift = 0;
};

/// (bias + the sum of weight * pixel) >> shift, clamped to a byte.
struct Filter3x3 {
  std::array<int16_t, 9> weights{};  ///< row by row
  int32_t bias = 0;
  int shift = 0;
};

/// An output overlaps no input. Kernels that look sideways repeat the ends of the line.
struct PixelKernels {
  /// (x ^ flip) + addend, modulo 256.
  void (*flip_and_add)(const uint8_t* in, uint8_t* out, size_t bytes, Channels flip,
                       Channels addend);
  void (*bitwise_and)(const uint8_t* a, const uint8_t* b, uint8_t* out, size_t bytes);
  void (*bitwise_or)(const uint8_t* a, const uint8_t* b, uint8_t* out, size_t bytes);
  /// 255 from `low` to `high`, both included; 0 elsewhere.
  void (*in_range)(const uint8_t* in, uint8_t* out, size_t bytes, uint8_t low, uint8_t high);
  void (*threshold)(const uint8_t* in, uint8_t* out, size_t bytes, const Threshold& rule);
  /// Opaque.
  void (*gray_to_rgba)(const uint8_t* in, uint8_t* out, size_t pixels);
  /// By `kLumaWeights`, rounded to nearest.
  void (*rgba_to_gray)(const uint8_t* in, uint8_t* out, size_t pixels);
  /// A full turn is 256. It multiplies by a truncated reciprocal of the chroma.
  void (*rgba_to_hue)(const uint8_t* in, uint8_t* out, size_t pixels);
  /// Of each pixel and its two neighbours.
  void (*median)(const uint8_t* in, uint8_t* out, size_t pixels);
  void (*weighted_sum)(const uint8_t* a, const uint8_t* b, uint8_t* out, size_t bytes,
                       const WeightedSum& sum);
  /// `lines` are the three from top to bottom.
  void (*filter)(const uint8_t* const* lines, uint8_t* out, size_t pixels, const Filter3x3& filter);
};

/// BT.601's weights of R, G and B, in units of 2^-15.
constexpr int kLumaWeights[] = {9798, 19235, 3736};

/// In units of 2^-10 of a step of hue: a sixth of a turn, and where the sectors of R, G and B are
/// centred, with half a step for rounding.
constexpr int kHueSector = 85 * 512;
constexpr int kHueCentres[] = {512, 171 * 512, 341 * 512};

extern const PixelKernels kPlainPixelKernels;
extern const PixelKernels kAvx2PixelKernels;  ///< on x86-64

/// Those of the default instruction set.
const PixelKernels& pixel_kernels();

/// Luma with 16-bit weights, and hue by true division. Each differs from its neighbour above by a
/// step now and then. They have only the plain form.
void rgba_to_precise_gray(const uint8_t* in, uint8_t* out, size_t pixels);
void rgba_to_precise_hue(const uint8_t* in, uint8_t* out, size_t pixels);

/// One pixel of `PixelKernels::median` and `filter`, for the ends of a line.
uint8_t median_at(const uint8_t* in, size_t pixels, size_t x);
uint8_t filter_at(const uint8_t* const* lines, size_t pixels, size_t x, const Filter3x3& filter);

}  // namespace npuforge::kernels
