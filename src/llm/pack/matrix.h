// A pack's matrix where it lies in the file, and its plain decoding.
#pragma once

#include <cstdint>
#include <span>

#include "base/bytes.h"
#include "llm/pack/tiles.h"

namespace npuforge::llm {

/// The rows of the tallest tiles.
inline constexpr int64_t kBandRows = 32;

enum class Storage : uint8_t { kTiles, kBfloat16, kFloat16, kFloat32 };

/// Borrows its bytes, which have no alignment, from a Pack.
struct Matrix {
  int64_t rows = 0;                   ///< outputs; in tiles, a multiple of the tile's rows
  int64_t columns = 0;                ///< inputs, without the padding of the last tile
  Storage storage = Storage::kTiles;  ///< the others are row-major
  TileFormat format = TileFormat::kQ4Offset;
  CodeOrder order = CodeOrder::kHalves;
  base::ByteView bytes;

  int64_t tiles_in_row() const;
  /// The tile that holds row `band` * tile rows and column `index` * tile columns.
  const uint8_t* tile(int64_t band, int64_t index) const;
};

/// Decodes rows from `first_row` on until `weights`, a whole number of rows, is full. Tiles are
/// decoded whole, so ask for kBandRows at a time where there is a choice.
void decode_rows(const Matrix& matrix, int64_t first_row, std::span<float> weights);

/// Settles by the bytes what a header leaves open: which of the formats of 5120 bytes `matrix` has,
/// and the order of its codes. The order changes only where the evidence is plain.
Matrix resolve_format(Matrix matrix);

}  // namespace npuforge::llm
