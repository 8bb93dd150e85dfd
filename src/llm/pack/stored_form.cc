#include "llm/pack/stored_form.h"

#include "base/arithmetic.h"

namespace npuforge::llm {
namespace {

using enum TileFormat;

/// This dtype states the matrix's own shape. The others count tiles, and their bytes last.
bool is_legacy(const StoredTensor& tensor) { return tensor.type == "Q4NX"; }

/// The one size of tile that is in use and whose arrangement is unknown.
constexpr int64_t kSmallTileBytes = 1280;
constexpr int64_t kSmallTileWeights = 2048;

/// Without its dimensions of 1, which convolutions have in some files and not in others.
std::vector<int64_t> squeezed(std::vector<int64_t> shape) {
  if (shape.size() == 3 && shape[1] == 1) shape.erase(shape.begin() + 1);
  return shape;
}

bool agrees(int64_t expected, int64_t found) { return expected == 0 || expected == found; }

}  // namespace

std::optional<Storage> plain_storage(const StoredTensor& tensor) {
  if (tensor.type == "BF16") return Storage::kBfloat16;
  if (tensor.type == "F16") return Storage::kFloat16;
  if (tensor.type == "F32") return Storage::kFloat32;
  return std::nullopt;
}

std::vector<float> values_of(const StoredTensor& tensor) {
  const Storage storage = plain_storage(tensor).value();
  std::vector<float> values(tensor.bytes.size() / (storage == Storage::kFloat32 ? 4 : 2));
  decode_rows({.rows = 1, .columns = std::ssize(values), .storage = storage, .bytes = tensor.bytes},
              0, values);
  return values;
}

bool is_tiled(const Survey& survey, const StoredTensor& tensor) {
  if (survey.container != Container::kQ4nx || tensor.shape.size() < 2) return false;
  if (tensor.type != "I8" && tensor.type != "U8") return is_legacy(tensor);
  if (!tensor.slot) return true;
  Slot scales = *tensor.slot;
  scales.part = Part::kScale;
  return survey.find(scales) == nullptr;
}

std::optional<TileFormat> tile_format(const StoredTensor& tensor, int64_t columns) {
  if (is_legacy(tensor)) return kQ4ZeroPoint;
  const int64_t bytes = tensor.shape.back();
  if (tensor.type == "U8" && bytes == layout_of(kMxfp4).bytes) return kMxfp4;
  const TileLayout& narrow = layout_of(kQ8Narrow);
  if (bytes == narrow.bytes && tensor.shape.size() == 3 && columns > narrow.columns &&
      tensor.shape[1] == base::ceil_div(columns, narrow.columns)) {
    return kQ8Narrow;
  }
  for (const TileFormat format : {kQ4Offset, kQ8, kQ4TwoLevel, kQ4Compact, kQ8Offset, kQ4Narrow,
                                  kQ4SixteenRows, kQ8SixteenRows}) {
    if (layout_of(format).bytes == bytes) return format;
  }
  return std::nullopt;
}

int64_t rows_of(const Survey& survey, const StoredTensor& tensor, int64_t columns) {
  if (columns == 0) return 0;
  if (!is_tiled(survey, tensor)) {
    const std::vector<int64_t> shape = squeezed(tensor.shape);
    return shape.size() == 2 && shape[1] == columns ? shape[0] : 0;
  }
  const std::vector<int64_t>& shape = tensor.shape;
  const std::optional<TileFormat> format = tile_format(tensor, columns);
  if (!format) {
    return shape.size() == 2 && shape[1] == kSmallTileBytes ? shape[0] * kSmallTileWeights / columns
                                                            : 0;
  }
  const TileLayout& layout = layout_of(*format);
  const int64_t in_row = base::ceil_div(columns, layout.columns);
  const int64_t band_bytes = in_row * layout.bytes;
  if (std::ssize(tensor.bytes) % band_bytes != 0) return 0;
  const int64_t rows = std::ssize(tensor.bytes) / band_bytes * layout.rows;
  if (is_legacy(tensor)) return shape == std::vector{rows, columns} ? rows : 0;
  return shape.size() == 2 || (shape.size() == 3 && shape[1] == in_row) ? rows : 0;
}

bool holds(const Survey& survey, const StoredTensor& tensor, Extent extent) {
  if (!is_tiled(survey, tensor)) {
    const std::vector<int64_t> shape = squeezed(tensor.shape);
    return shape.size() == 2 && agrees(extent.rows, shape[0]) && agrees(extent.columns, shape[1]);
  }
  const std::optional<TileFormat> format = tile_format(tensor, extent.columns);
  // Tiles of an unknown layout are refused for that.
  if (!format) return true;
  const TileLayout& layout = layout_of(*format);
  if (extent.columns != 0) {
    const int64_t rows = rows_of(survey, tensor, extent.columns);
    return rows != 0 && agrees(base::round_up(extent.rows, layout.rows), rows);
  }
  const int64_t bands = base::ceil_div(extent.rows, layout.rows);
  if (tensor.shape.size() == 3) return agrees(bands, tensor.shape[0]);
  return bands == 0 || std::ssize(tensor.bytes) % (bands * layout.bytes) == 0;
}

}  // namespace npuforge::llm
