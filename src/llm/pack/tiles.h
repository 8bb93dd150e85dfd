// The tiles that a pack cuts its matrices into.
//
// A matrix is W[rows][columns], one row for each output. Tiles follow each other along the columns,
// then down the rows; the last tile of a row of tiles is padded with zeros. Each 32 weights along a
// row are a group, with one scale and one minimum. Everything here is plain and slow.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace npuforge::llm {

inline constexpr int kGroupSize = 32;

enum class TileFormat : uint8_t {
  kQ4Offset,     ///< q4_1: codes 0..15, and minima
  kQ4Signed,     ///< q4_0: codes -8..7 in two's complement; the minima are stored, and zero
  kQ8,           ///< int8 codes
  kQ4ZeroPoint,  ///< the legacy q4: a zero point in the minimum's place
  kQ8Narrow,     ///< the legacy q8: 128 columns
  kQ4TwoLevel,   ///< q4_k: scales and minima are bytes, times one factor each for a row
  kQ4Compact,    ///< q4_0 without the minima
  kQ8Offset,     ///< int8 codes, and minima
  kQ4Narrow,     ///< q4_1 of 128 columns
  kMxfp4,        ///< 4-bit floats, with a power of two for a scale
  kQ4SixteenRows,
  kQ8SixteenRows,
};

/// Where the code of row r and column c is, in a tile of R rows and C columns. Two 4-bit codes
/// share a byte, the even one in the low half.
enum class CodeOrder : uint8_t {
  kHalves,   ///< at 16 C (r / 16) + 16 c + r % 16
  kColumns,  ///< at R c + r
};

inline CodeOrder other_order(CodeOrder order) {
  return order == CodeOrder::kHalves ? CodeOrder::kColumns : CodeOrder::kHalves;
}

/// The scale and the minimum of row r and group g are bfloat16 number R g + r of their field,
/// except in kQ4TwoLevel and kMxfp4, where they are bytes.
struct TileLayout {
  std::string_view name;
  int bytes;
  int rows;
  int columns;
  int code_bits;
  bool signed_codes;
  int minima_at;  ///< in bytes; 0 without minima. The scales come first
  int codes_at;
  CodeOrder usual_order;

  int groups_in_row() const { return columns / kGroupSize; }
  int groups() const { return rows * groups_in_row(); }
};

const TileLayout& layout_of(TileFormat format);

/// Weight i is scale * codes[i] + minimum, in every format.
struct Group {
  float scale = 0;
  float minimum = 0;
  std::array<int8_t, kGroupSize> codes{};

  float weight(int i) const { return scale * static_cast<float>(codes[i]) + minimum; }
};

/// Whether the codes go as far as a quantiser takes them that scales each group to its extremes.
bool reaches_range(const TileLayout& layout, const Group& group);

/// `groups` takes the layout's `groups()`, row after row.
void unpack_tile(TileFormat format, CodeOrder order, const uint8_t* tile, std::span<Group> groups);

/// The reverse. Scales and minima are rounded to what the format holds; codes must fit it.
void pack_tile(TileFormat format, CodeOrder order, std::span<const Group> groups, uint8_t* tile);

}  // namespace npuforge::llm
