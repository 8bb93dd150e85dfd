// One job of the NN cores: a stride-1 convolution of planar unsigned bytes.
//
//   sum    = bias + the sum of (weight - weight_zero_point) * (input - the chip's input offset)
//   output = clamp(round(sum * factor) + output_zero_point)
//
// On version 7 the factor is (2^15 + multiplier) / 2^shift. On version 8 `multiplier_extension` is
// 8 more bits above the multiplier, the shift is signed, and the factor is (1 + multiplier / 2^23)
// / 2^shift. The input is `border_value` outside the image. Its zero point is not subtracted: the
// bias makes up for that.
#pragma once

#include "targets/vivante/hw/field.h"

namespace npuforge::vivante {

/// In a ring buffer, an address at or past the end has the size subtracted. The fields hold both
/// shifted right by so many bits.
constexpr int kRingShift = 6;
/// The end of a ring buffer that is switched off.
constexpr int64_t kNoRing = 0x03FFFFFF;

/// A 7-bit `shift` field where it is signed, and the other way.
constexpr int64_t signed_shift(int64_t field) { return field < 64 ? field : field - 128; }
constexpr int64_t shift_field(int64_t shift) { return shift < 0 ? shift + 128 : shift; }

// clang-format off
#define NPUFORGE_VIVANTE_NN_FIELDS(FIELD) \
  FIELD(layer_type,            kFixed,   0, {0, 0, 0}) \
  FIELD(no_z_offset,           kNumber,  0, {0, 1, 1}) \
  FIELD(kernel_columns,        kNumber,  0, {0, 2, 5}) \
  FIELD(kernel_rows,           kNumber,  0, {8, 12, 15}) \
  FIELD(kernel_depth,          kNumber,  0, {0, 6, 19}, {5, 26, 31}) \
  FIELD(kernels_per_group,     kNumber,  0, {0, 20, 26}) \
  FIELD(coefficient_address,   kAddress, 0, {5, 0, 25}) \
  FIELD(weight_zero_point,     kNumber,  0, {22, 0, 7}) \
  FIELD(input_address,         kAddress, 0, {6, 0, 31}) \
  FIELD(input_columns,         kNumber,  0, {1, 6, 18}) \
  FIELD(input_rows,            kNumber,  0, {1, 19, 31}) \
  FIELD(input_row_bytes,       kNumber,  0, {16, 0, 15}) \
  FIELD(input_plane_rows,      kNumber,  0, {16, 16, 31}) \
  FIELD(column_offset,         kSigned,  0, {2, 0, 2}, {4, 16, 16}) \
  FIELD(row_offset,            kSigned,  0, {2, 3, 5}, {4, 17, 17}) \
  /* Version 8's offsets have a fifth bit. The vendor sets it on version 7 as well. */ \
  FIELD(column_offset_sign,    kNumber,  0, {18, 29, 29}) \
  FIELD(row_offset_sign,       kNumber,  0, {18, 30, 30}) \
  FIELD(border_mode,           kFixed,   0, {15, 0, 1}) \
  FIELD(border_value,          kNumber,  0, {15, 2, 17}) \
  FIELD(output_address,        kAddress, 0, {7, 0, 31}) \
  /* Columns and rows count before pooling, the strides after it. */ \
  FIELD(output_columns,        kNumber,  0, {3, 6, 18}) \
  FIELD(output_rows,           kNumber,  0, {3, 19, 31}) \
  FIELD(output_channels,       kNumber,  0, {4, 0, 13}) \
  FIELD(output_row_bytes,      kNumber,  0, {17, 0, 15}) \
  FIELD(output_plane_rows,     kNumber,  0, {8, 16, 31}) \
  FIELD(output_zero_point,     kNumber,  0, {22, 8, 15}) \
  FIELD(multiplier,            kNumber,  0, {2, 26, 26}, {15, 22, 27}, {17, 24, 31}) \
  FIELD(multiplier_extension,  kNumber,  0, {22, 18, 25}) \
  FIELD(shift,                 kNumber,  0, {2, 27, 31}, {15, 28, 29}) \
  FIELD(rounding_mode,         kFixed,   1, {4, 14, 15}) \
  FIELD(relu,                  kNumber,  0, {2, 24, 24}) \
  FIELD(prelu,                 kFixed,   0, {0, 30, 30}) \
  FIELD(pooling,               kNumber,  0, {0, 27, 28}) \
  FIELD(pooling_is_3x3,        kNumber,  1, {0, 29, 29}) \
  FIELD(depthwise,             kNumber,  0, {22, 17, 17}) \
  FIELD(per_channel,           kFixed,   0, {18, 26, 26}) \
  /* Type 0 is unsigned bytes. */ \
  FIELD(kernel_type,           kFixed,   0, {1, 0, 1}, {15, 19, 19}) \
  FIELD(input_type,            kFixed,   0, {1, 2, 3}, {15, 20, 20}) \
  FIELD(output_type,           kFixed,   0, {1, 4, 5}, {15, 21, 21}) \
  FIELD(brick_mode,            kFixed,   0, {2, 7, 7}) \
  FIELD(brick_distance,        kFixed,   0, {2, 8, 23}) \
  FIELD(output_ring_size,      kNumber,  0, {18, 0, 25}) \
  FIELD(output_ring_end,       kNumber,  kNoRing, {19, 0, 25}) \
  FIELD(input_ring_size,       kNumber,  0, {20, 0, 25}) \
  FIELD(input_ring_end,        kNumber,  kNoRing, {21, 0, 25}) \
  FIELD(tile_columns,          kHint,    0, {4, 18, 24}) \
  FIELD(tile_rows,             kHint,    0, {4, 25, 31}) \
  FIELD(image_cache_mode,      kHint,    0, {8, 0, 1}) \
  FIELD(image_cache_start,     kHint,    0, {13, 0, 31}) \
  FIELD(image_cache_end,       kHint,    0, {14, 0, 31}) \
  FIELD(kernel_cache_mode,     kHint,    0, {8, 2, 3}) \
  FIELD(kernel_cache_start,    kHint,    0, {11, 0, 31}) \
  FIELD(kernel_cache_end,      kHint,    0, {12, 0, 31}) \
  FIELD(partial_cache_unit,    kHint,    0, {8, 4, 5}) \
  FIELD(cache_pattern_top_bit, kHint,    0, {8, 6, 11}) \
  FIELD(cache_pattern_low,     kHint,    0, {9, 0, 31}) \
  FIELD(cache_pattern_high,    kHint,    0, {10, 0, 31}) \
  FIELD(kernels_from_sram,     kHint,    0, {22, 16, 16}) \
  FIELD(layer_flush,           kHint,    1, {0, 31, 31}) \
  FIELD(no_flush,              kHint,    0, {3, 3, 3}) \
  /* Nobody outside the vendor knows what the rest mean. */ \
  FIELD(word18_bit28,          kHint,    0, {18, 28, 28}) \
  FIELD(word19_top,            kHint,    0, {19, 26, 27}) \
  FIELD(word28,                kHint,    0x03FFFFFF, {28, 0, 31}) \
  FIELD(word29,                kHint,    0x7F800000, {29, 0, 31}) \
  FIELD(word30,                kHint,    0xFF800000, {30, 0, 31}) \
  FIELD(word31,                kHint,    0, {31, 0, 31})
// clang-format on

struct NnDescriptor {
  static constexpr int64_t kNoPooling = 0;
  static constexpr int64_t kMaxPooling = 1;
  static constexpr int64_t kFirstPixelPooling = 3;  ///< keeps even rows and columns
  static constexpr int64_t kCacheNone = 0;
  static constexpr int64_t kCacheFull = 1;
  static constexpr int64_t kCachePartial = 2;
  static constexpr int kMultiplierBits = 15;
  static constexpr int kExtendedMultiplierBits = 23;
  /// `coefficient_address` counts in units of 64 bytes.
  static constexpr int kCoefficientAddressShift = 6;

  static const DescriptorFormat& format();

  NPUFORGE_VIVANTE_NN_FIELDS(NPUFORGE_VIVANTE_MEMBER)

  int64_t output_plane_bytes() const { return output_row_bytes * output_plane_rows; }
  /// A depthwise job's `kernel_depth` counts the input's planes, of which a kernel reads one.
  int64_t weights_per_kernel() const {
    return kernel_rows * kernel_columns * (depthwise != 0 ? 1 : kernel_depth);
  }
};

}  // namespace npuforge::vivante
