// One job of a tensor processor, which moves bytes.
//
// It reads a window of each plane, tile by tile and row by row inside a tile. Outside the image a
// value is `border_value`; inside it is the byte less `input_zero_point`. The n-th value, plus
// `output_zero_point`, goes to an address that seven nested loops make: n is written in the mixed
// radix of their counts, and each digit is multiplied by its loop's step. A loop whose
// count is 0 and whose reset is set ends with each row of a tile (loop 1) or with the tile (loop
// 2).
//
// On the way a value may be the largest of a few neighbours, pass through hw/tp_table.h, and be
// multiplied by (1 + multiplier / 2^15) / 2^shift, the shift being signed.
#pragma once

#include "targets/vivante/hw/field.h"
#include "targets/vivante/hw/nn_descriptor.h"

namespace npuforge::vivante {

// clang-format off
#define NPUFORGE_VIVANTE_TP_FIELDS(FIELD) \
  FIELD(input_address,          kAddress, 0, {10, 0, 31}) \
  FIELD(columns,                kNumber,  0, {0, 0, 15}) \
  FIELD(rows,                   kNumber,  0, {1, 0, 15}) \
  FIELD(planes,                 kNumber,  0, {1, 16, 31}) \
  FIELD(row_bytes,              kNumber,  0, {2, 0, 15}) \
  FIELD(plane_bytes,            kNumber,  0, {3, 0, 31}) \
  FIELD(first_column,           kSigned,  0, {4, 0, 15}) \
  FIELD(first_row,              kSigned,  0, {4, 16, 31}) \
  FIELD(last_column,            kSigned,  0, {5, 0, 15}) \
  FIELD(last_row,               kSigned,  0, {5, 16, 31}) \
  FIELD(border_planes_before,   kNumber,  0, {12, 8, 9}) \
  FIELD(border_planes_after,    kNumber,  0, {12, 11, 12}) \
  FIELD(border_mode,            kNumber,  0, {24, 24, 25}) \
  FIELD(border_value,           kSigned,  0, {29, 0, 15}) \
  FIELD(tile_columns,           kNumber,  0, {8, 0, 15}) \
  FIELD(tile_rows,              kNumber,  0, {8, 16, 31}) \
  FIELD(tile_column_step,       kNumber,  0, {9, 0, 15}) \
  FIELD(tile_row_step,          kNumber,  0, {9, 16, 31}) \
  FIELD(input_zero_point,       kNumber,  0, {29, 24, 31}) \
  FIELD(output_zero_point,      kNumber,  0, {30, 0, 7}) \
  FIELD(output_address,         kAddress, 0, {13, 0, 31}) \
  FIELD(loop0_count,            kNumber,  1, {16, 0, 15}) \
  FIELD(loop0_step,             kNumber,  0, {14, 0, 31}) \
  FIELD(loop1_count,            kNumber,  1, {16, 16, 31}) \
  FIELD(loop1_step,             kNumber,  0, {15, 0, 31}) \
  FIELD(loop2_count,            kNumber,  1, {19, 0, 15}) \
  FIELD(loop2_step,             kNumber,  0, {17, 0, 31}) \
  FIELD(loop3_count,            kNumber,  1, {19, 16, 31}) \
  FIELD(loop3_step,             kNumber,  0, {18, 0, 31}) \
  FIELD(loop4_count,            kNumber,  1, {22, 0, 15}) \
  FIELD(loop4_step,             kNumber,  0, {20, 0, 31}) \
  FIELD(loop5_count,            kNumber,  1, {22, 16, 31}) \
  FIELD(loop5_step,             kNumber,  0, {21, 0, 31}) \
  FIELD(loop6_step,             kNumber,  0, {23, 0, 31}) \
  FIELD(loop1_reset,            kNumber,  0, {12, 2, 2}) \
  FIELD(loop2_reset,            kNumber,  0, {12, 3, 3}) \
  FIELD(loop3_reset,            kNumber,  0, {12, 4, 4}) \
  FIELD(no_flush,               kHint,    0, {12, 30, 30}) \
  FIELD(last,                   kFixed,   1, {12, 31, 31}) \
  /* The arithmetic unit and its table. */ \
  FIELD(tile_order,             kFixed,   0, {6, 0, 1}) \
  FIELD(tile_list_in_memory,    kFixed,   0, {6, 2, 2}) \
  FIELD(input_in_memory,        kFixed,   1, {6, 3, 3}) \
  FIELD(integer_to_float,       kFixed,   1, {6, 4, 4}) \
  FIELD(square,                 kFixed,   0, {6, 5, 5}) \
  FIELD(horizontal_operation,   kNumber,  0, {6, 6, 8}) \
  FIELD(horizontal_count,       kNumber,  0, {6, 9, 14}) \
  FIELD(horizontal_stride,      kFixed,   0, {6, 15, 15}) \
  FIELD(vertical_operation,     kNumber,  0, {6, 16, 17}) \
  FIELD(vertical_count,         kNumber,  0, {6, 19, 24}) \
  FIELD(vertical_stride,        kFixed,   0, {6, 25, 25}) \
  FIELD(suppress_non_maxima,    kFixed,   0, {6, 26, 26}) \
  FIELD(use_table,              kNumber,  0, {6, 27, 27}) \
  FIELD(multiply,               kFixed,   0, {6, 28, 28}) \
  FIELD(float_to_integer,       kNumber,  1, {6, 29, 29}) \
  FIELD(load_table,             kNumber,  0, {6, 30, 30}) \
  FIELD(table_in_memory,        kNumber,  0, {6, 31, 31}) \
  FIELD(tile_list_address,      kFixed,   0, {7, 0, 31}) \
  FIELD(table_address,          kAddress, 0, {11, 0, 31}) \
  FIELD(skip_at_border,         kFixed,   0, {12, 0, 0}) \
  FIELD(output_in_memory,       kFixed,   1, {12, 1, 1}) \
  FIELD(brick_mode,             kFixed,   0, {12, 5, 5}) \
  FIELD(plane_filter,           kFixed,   0, {12, 6, 6}) \
  FIELD(square_preshift,        kFixed,   0, {12, 14, 17}) \
  FIELD(input_type,             kFixed,   0, {12, 18, 20}) \
  FIELD(output_type,            kNumber,  0, {12, 21, 23}) \
  FIELD(signed_table,           kNumber,  0, {12, 28, 28}) \
  FIELD(relu,                   kNumber,  0, {12, 29, 29}) \
  FIELD(swap_filter_and_table,  kFixed,   0, {24, 0, 0}) \
  FIELD(float_rounding,         kFixed,   1, {24, 1, 2}) \
  FIELD(integer_rounding,       kFixed,   1, {24, 3, 4}) \
  FIELD(preshift,               kFixed,   0, {24, 5, 9}) \
  FIELD(shift,                  kNumber,  0, {24, 10, 14}, {24, 26, 27}) \
  FIELD(reorder_bits,           kHint,    0, {24, 15, 18}) \
  FIELD(reorder_mode,           kFixed,   0, {24, 19, 19}) \
  FIELD(multiplier,             kNumber,  0, {30, 8, 22}) \
  FIELD(coefficient_zero_point, kFixed,   0, {29, 16, 23}) \
  FIELD(input_ring_size,        kNumber,  0, {25, 0, 25}) \
  FIELD(input_ring_end,         kNumber,  kNoRing, {26, 0, 25}) \
  FIELD(output_ring_size,       kNumber,  0, {27, 0, 25}) \
  FIELD(output_ring_end,        kNumber,  kNoRing, {28, 0, 25})
// clang-format on

/// The neighbours along one axis that make a value.
struct TpPool {
  int64_t size;
  int64_t stride;

  /// How many values so many positions make.
  int64_t values(int64_t positions) const { return (positions - size) / stride + 1; }
};

struct TpDescriptor {
  static constexpr int64_t kFloat16 = 1;       ///< a type; 0 is unsigned bytes
  static constexpr int64_t kNearestPixel = 1;  ///< a border mode; 0 is `border_value`
  /// Operations: the largest of count + 1 neighbours, at every position or block by block.
  static constexpr int64_t kSlidingMaximum = 1;
  static constexpr int64_t kBlockMaximum = 3;

  static const DescriptorFormat& format();

  NPUFORGE_VIVANTE_TP_FIELDS(NPUFORGE_VIVANTE_MEMBER)

  int64_t window_columns() const { return last_column - first_column + 1; }
  int64_t window_rows() const { return last_row - first_row + 1; }

  static TpPool pool(int64_t operation, int64_t count) {
    return {count + 1, operation == kBlockMaximum ? count + 1 : 1};
  }
  TpPool across() const { return pool(horizontal_operation, horizontal_count); }
  TpPool down() const { return pool(vertical_operation, vertical_count); }

  int64_t output_columns() const { return across().values(window_columns()); }
  int64_t output_rows() const { return down().values(window_rows()); }
  int64_t output_planes() const { return border_planes_before + planes + border_planes_after; }
  /// Neighbours in a row stay neighbours.
  bool writes_rows_in_order() const { return loop0_count == 1 && loop1_step == 1; }
};

}  // namespace npuforge::vivante
