// The innermost loops, one table of them per instruction set.
//
// They know no tensor layout and no framework's rounding. A driver turns bytes into int16 values
// without their zero point (`widen`, `interleave`), sums products of them into 32 bits that wrap
// (`multiply`, `dot`, `stencil`), and turns the sums into bytes (`requantize`), one block at a time
// and small enough to stay in the first-level cache.
//
// A *pair* is two adjacent int16 values whose products go to the same sum. Strides count elements.
// Bytes are read and written exactly; wider arrays belong to the driver, and need the slack noted.
//
// Sources with their own instruction-set flags include this header. It must hold plain data only:
// the linker could pick their copy of an inline function for the whole program.
#pragma once

#include <cstddef>
#include <cstdint>

namespace npuforge::kernels {

/// Sums are computed in whole groups of this many.
constexpr size_t kLanes = 8;
/// The register tile of `multiply`.
constexpr size_t kTileRows = 6;
constexpr size_t kPanelColumns = 16;
/// Elements that must be addressable after an array that is said to need slack.
constexpr size_t kSlack = 32;

/// A byte's value is (byte ^ flip) - offset.
struct Decoding {
  uint8_t flip;
  uint8_t offset;
};

struct ByteRows {
  const uint8_t* data;
  size_t stride;
};

struct Extent {
  size_t rows;
  size_t columns;
};

/// sums = biases + left * right, with the columns rounded up to whole lanes.
struct MatrixProduct {
  Extent extent;
  size_t depth_pairs;
  const int16_t* left;  ///< [row][depth]
  size_t left_stride;
  const int16_t* right;  ///< [panel][depth pair][kPanelColumns][2]
  /// Exactly one of the two is set.
  const int32_t* row_biases;
  const int32_t* column_biases;
  int32_t* sums;
  size_t sums_stride;
};

/// Each group of sums is the biases plus, for every term, kLanes consecutive pairs of the source
/// times that term's weights. Rows are written in order, so a row may overwrite the unwanted lanes
/// at the end of the one before.
struct Stencil {
  Extent extent;  ///< its columns are groups
  size_t terms;
  const uint32_t* offsets;  ///< of each term, from the group's place in the source
  bool per_lane;            ///< otherwise all lanes share one pair of weights and one bias
  const int16_t* weights;   ///< [term][lane][2]
  const int32_t* biases;
  const int16_t* source;
  size_t source_stride;
  size_t source_step;  ///< from group to group
  int32_t* sums;
  size_t sums_stride;
  size_t sums_step;
};

/// The scales of kLanes channels. Each takes a sum x through these steps:
///   1. x = clamp(x << wrap_shift in 32 bits, ~limit, limit) << raise
///   2. p = x * multiplier + addend in 64 bits
///   3. p -= x & sign_mask, as an unsigned number
///   4. the result is p >> (32 + shift)
struct alignas(32) ScaleGroup {
  int64_t addends[2][kLanes / 2];  ///< [lane % 2][lane / 2], as widening multiplies deliver them
  int32_t multipliers[kLanes];
  int32_t shifts[kLanes];
  int32_t sign_masks[kLanes];
  int32_t wrap_shifts[kLanes];
  int32_t limits[kLanes];
  int32_t raises[kLanes];
};

/// Which steps of a ScaleGroup can change a result. Each form includes those before it.
enum class ScaleForm : uint8_t { kProduct, kSignedProduct, kGeneral };

/// What selects the scale of a sum.
enum class ScaleAxis : uint8_t { kNone, kRow, kColumn };

/// Where a block of sums is, and where its bytes go.
struct SumBlock {
  Extent extent;
  const int32_t* sums;  ///< needs slack
  size_t sums_stride;
  uint8_t* output;
  size_t output_stride;
  const size_t* output_offsets;  ///< of each row; if set, it replaces the stride
  size_t first_channel;          ///< of row or column 0; for columns a multiple of kLanes
};

/// byte = lowest + clamp(scaled sum + offset, 0, range), in 8 bits that wrap.
struct Requantization {
  ScaleForm form;
  ScaleAxis axis;
  const ScaleGroup* scales;
  int16_t offset;
  uint8_t range;
  uint8_t lowest;
};

struct MicroKernels {
  /// values[row][column] = the value of bytes[row][column]
  void (*widen)(ByteRows bytes, Extent extent, Decoding decoding, int16_t* values, size_t stride);
  /// pairs[row][column] = the values of first[row][column] and second[row][column]
  void (*interleave)(ByteRows first, ByteRows second, Extent extent, Decoding decoding,
                     int16_t* pairs, size_t stride);
  void (*multiply)(const MatrixProduct& product);
  /// `multiply` with row biases for one column. `right` is that column as a plain array, followed
  /// by kSlack zeros, and `left` needs slack.
  void (*dot)(const MatrixProduct& product);
  void (*stencil)(const Stencil& stencil);
  /// `stencil` by lane for two groups at each place. The second's source, biases and sums follow
  /// the first's, and so do its weights, after all terms. Null where it would be no faster.
  void (*twin_stencil)(const Stencil& stencil);
  /// sums[column] += bytes[row][column] ^ flip, over all rows
  void (*add_rows)(ByteRows bytes, Extent extent, uint8_t flip, int32_t* sums);
  void (*requantize)(const Requantization& requantization, const SumBlock& block);
};

extern const MicroKernels kPortableMicroKernels;
// These exist only on x86-64.
extern const MicroKernels kAvx2MicroKernels;
extern const MicroKernels kAvx512MicroKernels;

}  // namespace npuforge::kernels
