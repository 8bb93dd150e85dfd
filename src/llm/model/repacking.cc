#include "llm/model/repacking.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "numeric/float16.h"

namespace npuforge::llm {
namespace {

using kernels::kGroupInputs;
using kernels::kPanelRows;
using kernels::PanelFormat;
using kernels::WeightGroup;

constexpr size_t kMostTileGroups = 8;
constexpr size_t kHalfRows = 16;

/// Any format, through the plain decoding of its tiles.
void read_plainly(const Matrix& matrix, size_t panel, int64_t index, int zero_code,
                  std::span<WeightGroup> groups) {
  const TileLayout& layout = layout_of(matrix.format);
  Group unpacked[kPanelRows * kMostTileGroups];
  for (size_t first = 0; first < kPanelRows; first += layout.rows) {
    const auto band = static_cast<int64_t>(panel * kPanelRows + first) / layout.rows;
    unpack_tile(matrix.format, matrix.order, matrix.tile(band, index),
                std::span(unpacked).subspan(first * layout.groups_in_row(), layout.groups()));
  }
  for (size_t row = 0; row < kPanelRows; ++row) {
    for (size_t g = 0; g < groups.size(); ++g) {
      const Group& source = unpacked[row * layout.groups_in_row() + g];
      groups[g].scales[row] = numeric::to_bfloat16(source.scale);
      groups[g].minima[row] = numeric::to_bfloat16(source.minimum);
      for (size_t i = 0; i < kGroupInputs; ++i) {
        groups[g].codes[i][row] = source.codes[i] + zero_code;
      }
    }
  }
}

/// The formats of nearly all packs, where 16 rows of a column move at once. Flipping the top bit of
/// a code in two's complement adds the code of zero to it.
void read_quickly(const Matrix& matrix, size_t panel, int64_t index, int zero_code,
                  std::span<WeightGroup> groups) {
  const TileLayout& layout = layout_of(matrix.format);
  const uint8_t* tile = matrix.tile(static_cast<int64_t>(panel), index);
  const bool halves = matrix.order == CodeOrder::kHalves;
  const size_t half_bytes = kHalfRows * layout.code_bits / 8;
  const size_t column_stride = halves ? half_bytes : 2 * half_bytes;
  const size_t half_stride = halves ? half_bytes * layout.columns : half_bytes;
  for (size_t g = 0; g < groups.size(); ++g) {
    WeightGroup& group = groups[g];
    std::memcpy(group.scales, tile + g * sizeof group.scales, sizeof group.scales);
    std::memcpy(group.minima, tile + layout.minima_at + g * sizeof group.minima,
                sizeof group.minima);
    for (size_t i = 0; i < 2 * kGroupInputs; ++i) {
      const uint8_t* stored =
          tile + layout.codes_at + (g * kGroupInputs + i / 2) * column_stride + i % 2 * half_stride;
      uint8_t codes[kHalfRows];
      if (layout.code_bits == 8) {
        for (size_t row = 0; row < kHalfRows; ++row) codes[row] = stored[row] ^ zero_code;
      } else {
        for (size_t pair = 0; pair < kHalfRows / 2; ++pair) {
          codes[2 * pair] = (stored[pair] & 0x0F) ^ zero_code;
          codes[2 * pair + 1] = (stored[pair] >> 4) ^ zero_code;
        }
      }
      std::memcpy(&group.codes[i / 2][i % 2 * kHalfRows], codes, kHalfRows);
    }
  }
}

}  // namespace

std::optional<PanelFormat> panel_format_of(const Matrix& matrix) {
  if (matrix.storage != Storage::kTiles || matrix.rows % kPanelRows != 0 ||
      matrix.format == TileFormat::kQ8Offset) {
    return std::nullopt;
  }
  const TileLayout& layout = layout_of(matrix.format);
  if (layout.code_bits == 8 || matrix.format == TileFormat::kMxfp4) return PanelFormat::kCentred8;
  return layout.signed_codes ? PanelFormat::kCentred4 : PanelFormat::kAffine4;
}

void repack_panel(const Matrix& matrix, size_t index, uint8_t* panel) {
  const PanelFormat format = *panel_format_of(matrix);
  const bool common = matrix.format == TileFormat::kQ4Offset ||
                      matrix.format == TileFormat::kQ4Signed ||
                      matrix.format == TileFormat::kQ4Compact || matrix.format == TileFormat::kQ8;
  const size_t in_tile = layout_of(matrix.format).groups_in_row();
  const size_t in_row = base::ceil_div<size_t>(matrix.columns, kGroupInputs);
  WeightGroup storage[kMostTileGroups];
  for (size_t first = 0; first < in_row; first += in_tile) {
    const std::span groups(storage, std::min(in_tile, in_row - first));
    (common ? read_quickly : read_plainly)(matrix, index, static_cast<int64_t>(first / in_tile),
                                           zero_code(format), groups);
    for (const WeightGroup& group : groups) {
      pack_group(group, format, panel);
      panel += group_bytes(format);
    }
  }
}

}  // namespace npuforge::llm
