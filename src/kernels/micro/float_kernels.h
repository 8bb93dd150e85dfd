// The innermost loops that compute in floating point, one table of them per instruction set.
// micro_kernels.h explains the terms, and why this header holds plain data only.
//
// Every table sums in the same order. The product of two float16 values is exact in a float, so for
// such operands all tables give the same bits, with or without a fused multiply-add.
#pragma once

#include "kernels/micro/micro_kernels.h"

namespace npuforge::kernels {

/// sums = left * right, for one or two panels. The right operand stays in its 16 bits, which halves
/// the traffic of a layer whose weights do not fit the caches.
struct FloatProduct {
  static constexpr size_t kMostPanels = 2;
  /// Every table's tile has a number of rows that divides this.
  static constexpr size_t kRowGranule = 12;

  Extent extent;  ///< columns are rounded up to whole lanes
  size_t depth;
  const float* left;  ///< [row][depth]
  size_t left_stride;
  const uint16_t* right;  ///< [panel][depth][kPanelColumns]
  bool bfloat;            ///< they are bfloat16, not float16
  float* sums;            ///< [panel][row][kPanelColumns]
};

/// Each group of sums is, over all terms, kLanes consecutive values of the source times that term's
/// weights.
struct FloatStencil {
  size_t groups;
  size_t terms;
  const uint32_t* offsets;  ///< of each term, from the group's place in the source
  const float* weights;     ///< [term][lane]
  const float* source;
  size_t source_step;  ///< from group to group
  float* sums;
  size_t sums_step;
};

/// Takes rows of kPanelColumns sums to signed bytes through two roundings, both to nearest with
/// ties to even. The factors are integers of at most 16 bits times a power of two no smaller than
/// 2^-kMostFactorShift, which makes every product exact in a double.
///
///   1. v = round((sum + bias) * first); the caller sees to it that this fits 32 bits
///   2. with addends: v = clamp(v, least, most) + round((addend + addend_offset) * addend_factor)
///   3. v = round(v * second)
///   4. with a table, v = table[clamp(v, least, most) - least]; else v += offset, where v must fit
///      32 bits
///   5. byte = clamp(v, lowest, highest)
struct DoubleRescale {
  static constexpr int kMostFactorShift = 31;

  struct alignas(32) Columns {
    double first[kPanelColumns];
    int32_t biases[kPanelColumns];
    int8_t lowest[kPanelColumns];
    int8_t highest[kPanelColumns];
  };

  const Columns* columns;
  double second;
  int32_t least;
  int32_t most;
  int16_t offset;       ///< at most 2^14 in magnitude
  const int8_t* table;  ///< may be null
  int32_t addend_offset;
  double addend_factor;
};

/// A function that is linear between evenly spaced entries, with one table below `middle` and one
/// from there on. Beyond the tables it goes on with a slope of its own. NaN counts as -2^31, and no
/// value as larger than 2^31 in magnitude.
struct Interpolation {
  struct Side {
    float end;
    float intervals_per_unit;
    float slope;
  };

  float middle;
  Side below;
  Side above;
  int32_t intervals;       ///< in each table
  const int16_t* entries;  ///< [below, above][intervals + 1]
};

/// value = value <operation> operand, in place, for rows of kPanelColumns values.
struct FloatCombination {
  /// A NaN among the values passes the first two, and one among the operands is ignored.
  enum class Operation : uint8_t { kMaximum, kMinimum, kAdd, kDivide, kSubtract, kMultiply };

  Operation operation;
  size_t rows;
  const float* operands;
  size_t operand_stride;  ///< 0 repeats one row
  float* values;
};

struct FloatKernels {
  /// values[row][column] = the float16 at byte 2 * column of a row
  void (*widen_halves)(ByteRows halves, Extent extent, float* values, size_t stride);
  /// Writes `groups` times kLanes float16 values, each group from `stride` floats further on.
  void (*narrow_to_halves)(const float* values, size_t stride, size_t groups, uint8_t* halves);
  /// sums[i] = bytes[i] as a signed number, for `rows` times kPanelColumns of them
  void (*widen_to_sums)(const uint8_t* bytes, size_t rows, int32_t* sums);
  void (*multiply)(const FloatProduct& product);
  void (*stencil)(const FloatStencil& stencil);
  void (*combine)(const FloatCombination& combination);
  /// In place, for `rows` times kPanelColumns values.
  void (*interpolate)(const Interpolation& function, size_t rows, float* values);
  /// `addends` are signed bytes, or null, as they must be with a table. They may be `bytes`.
  void (*rescale)(const DoubleRescale& rescale, const int32_t* sums, const uint8_t* addends,
                  size_t rows, uint8_t* bytes);
};

extern const FloatKernels kPortableFloatKernels;
// These exist only on x86-64.
extern const FloatKernels kAvx2FloatKernels;
extern const FloatKernels kAvx512FloatKernels;

}  // namespace npuforge::kernels
