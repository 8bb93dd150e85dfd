#include "llm/pack/matrix.h"

#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "numeric/float16.h"

namespace npuforge::llm {
namespace {

float plain_weight(const Matrix& matrix, size_t index) {
  const uint8_t* bytes = matrix.bytes.data();
  if (matrix.storage == Storage::kFloat32) return base::load<float>(bytes + 4 * index);
  const auto bits = base::load<uint16_t>(bytes + 2 * index);
  return matrix.storage == Storage::kFloat16 ? numeric::from_float16(bits)
                                             : numeric::from_bfloat16(bits);
}

/// Whether the first tile repeats its scales, which the legacy q8 does. A q4 tile of a matrix that
/// narrow has the zeros of its padding there.
bool holds_legacy_q8(const Matrix& matrix) {
  const TileLayout& legacy = layout_of(TileFormat::kQ8Narrow);
  const base::ByteView scales = matrix.bytes.first(legacy.codes_at / 2);
  return matrix.columns <= legacy.columns &&
         std::ranges::equal(scales, matrix.bytes.subspan(scales.size(), scales.size())) &&
         std::ranges::any_of(scales, [](uint8_t byte) { return byte != 0; });
}

/// The share of sampled groups that use the ends of their range. Common quantisers make that all
/// of them; reading in the wrong order mixes groups, and leaves about three in four.
double share_at_full_range(const Matrix& matrix, CodeOrder order) {
  constexpr size_t kSampledTiles = 4;
  constexpr int kFewestGroups = 64;
  const TileLayout& layout = layout_of(matrix.format);
  const size_t tiles = matrix.bytes.size() / layout.bytes;
  std::vector<Group> groups(layout.groups());
  int used = 0;
  int full = 0;
  for (size_t tile = 0; tile < tiles; tile += base::ceil_div(tiles, kSampledTiles)) {
    unpack_tile(matrix.format, order, &matrix.bytes[tile * layout.bytes], groups);
    for (const Group& group : groups) {
      if (group.scale == 0) continue;
      ++used;
      full += reaches_range(layout, group);
    }
  }
  return used < kFewestGroups ? 0 : static_cast<double>(full) / used;
}

/// q4_0 has no minima and scales of either sign; those of q4_1 are never negative.
bool holds_signed_codes(const Matrix& matrix) {
  const TileLayout& layout = layout_of(matrix.format);
  constexpr uint64_t kSigns = 0x8000'8000'8000'8000;
  uint64_t scales = 0;
  for (size_t tile = 0; tile < matrix.bytes.size(); tile += layout.bytes) {
    uint64_t minima = 0;
    for (int at = 0; at < layout.minima_at; at += sizeof(uint64_t)) {
      scales |= base::load<uint64_t>(&matrix.bytes[tile + at]);
      minima |= base::load<uint64_t>(&matrix.bytes[tile + layout.minima_at + at]);
    }
    if ((minima & ~kSigns) != 0) return false;
  }
  if ((scales & kSigns) != 0) return true;
  // Either could have made these scales, from weights of one sign.
  Matrix as_signed = matrix;
  as_signed.format = TileFormat::kQ4Signed;
  return share_at_full_range(as_signed, matrix.order) > share_at_full_range(matrix, matrix.order);
}

}  // namespace

int64_t Matrix::tiles_in_row() const { return base::ceil_div(columns, layout_of(format).columns); }

const uint8_t* Matrix::tile(int64_t band, int64_t index) const {
  return bytes.data() + (band * tiles_in_row() + index) * layout_of(format).bytes;
}

void decode_rows(const Matrix& matrix, int64_t first_row, std::span<float> weights) {
  if (matrix.storage != Storage::kTiles) {
    const size_t first = first_row * matrix.columns;
    for (size_t i = 0; i < weights.size(); ++i) weights[i] = plain_weight(matrix, first + i);
    return;
  }
  const TileLayout& layout = layout_of(matrix.format);
  const int64_t end_row = first_row + std::ssize(weights) / matrix.columns;
  constexpr size_t kMostGroups = 256;
  std::array<Group, kMostGroups> groups;
  for (int64_t band = first_row / layout.rows; band * layout.rows < end_row; ++band) {
    const int64_t top = band * layout.rows;
    for (int64_t index = 0; index < matrix.tiles_in_row(); ++index) {
      unpack_tile(matrix.format, matrix.order, matrix.tile(band, index), groups);
      const int64_t left = index * layout.columns;
      const int64_t width = std::min<int64_t>(layout.columns, matrix.columns - left);
      for (int64_t row = std::max(top, first_row); row < std::min(top + layout.rows, end_row);
           ++row) {
        const Group* group = &groups[(row - top) * layout.groups_in_row()];
        float* out = &weights[(row - first_row) * matrix.columns + left];
        for (int64_t start = 0; start < width; start += kGroupSize, ++group) {
          const auto count = static_cast<int>(std::min<int64_t>(kGroupSize, width - start));
          for (int i = 0; i < count; ++i) out[start + i] = group->weight(i);
        }
      }
    }
  }
}

Matrix resolve_format(Matrix matrix) {
  if (matrix.storage != Storage::kTiles) return matrix;
  if (matrix.format == TileFormat::kQ4Offset) {
    if (holds_legacy_q8(matrix)) {
      matrix.format = TileFormat::kQ8Narrow;
    } else if (holds_signed_codes(matrix)) {
      matrix.format = TileFormat::kQ4Signed;
    }
  } else if (matrix.format != TileFormat::kQ8) {
    return matrix;
  }
  const CodeOrder other = other_order(matrix.order);
  if (share_at_full_range(matrix, matrix.order) < 0.95 &&
      share_at_full_range(matrix, other) > 0.99) {
    matrix.order = other;
  }
  return matrix;
}

}  // namespace npuforge::llm
