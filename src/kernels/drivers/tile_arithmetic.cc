#include "kernels/drivers/tile_arithmetic.h"

#include <cstring>

#include "kernels/tiled_convolution.h"
#include "numeric/values.h"

namespace npuforge::kernels {
namespace {

using enum ElementType;

/// Values that pass through the stack at a time.
constexpr size_t kChunk = 256;

const TileLoops& loops_for(ElementType sum_type, [[maybe_unused]] InstructionSet set) {
  const TileKernels* kernels = &kPortableTileKernels;
#ifdef __x86_64__
  if (includes_avx2(set)) kernels = &kAvx2TileKernels;
#endif
  if (sum_type == kInt32) return kernels->pairs;
  return sum_type == kFloat64 ? kernels->doubles : kernels->floats;
}

Decoding byte_decoding(const ElementRows& rows) {
  return decoding_of({rows.type == kUint8 ? kUint8 : kInt8, rows.zero_point});
}

}  // namespace

TileArithmetic::TileArithmetic(ElementType sum_type, InstructionSet set)
    : sum_type_(sum_type),
      bytes_(micro_kernels(set)),
      floats_(float_kernels(set)),
      loops_(loops_for(sum_type, set)) {}

bool TileArithmetic::takes_as_stored(ElementType type) const {
  return type == sum_type_ && sum_type_ != kInt32;
}

void TileArithmetic::decode(ElementRows from, Extent extent, uint8_t* to, size_t stride) const {
  if (from.stride == extent.columns && stride == extent.columns * value_bytes()) {
    extent = {1, extent.rows * extent.columns};
  }
  const ByteRows bytes{from.data, from.stride * size_of(from.type)};
  if (sum_type_ == kInt32) {
    bytes_.widen(bytes, extent, byte_decoding(from), reinterpret_cast<int16_t*>(to), stride / 2);
  } else if (from.type == sum_type_) {
    copy_rows(bytes, {extent.rows, extent.columns * lane_bytes()}, to, stride);
  } else if (from.type == kFloat16 && sum_type_ == kFloat32) {
    floats_.widen_halves(bytes, extent, reinterpret_cast<float*>(to), stride / sizeof(float));
  } else {
    for (size_t row = 0; row < extent.rows; ++row) {
      decode_floats(from.from(row, 0), extent.columns, to + row * stride);
    }
  }
}

void TileArithmetic::decode_floats(ElementRows from, size_t count, uint8_t* to) const {
  if (sum_type_ == kFloat64) {
    auto* const values = reinterpret_cast<double*>(to);
    numeric::load_values(from.type, from.data, count, values);
    if (from.zero_point == 0) return;
    for (size_t i = 0; i < count; ++i) values[i] -= from.zero_point;
    return;
  }
  for (size_t done = 0; done < count; done += kChunk) {
    double values[kChunk];
    const size_t size = std::min(kChunk, count - done);
    numeric::load_values(from.type, from.from(0, done).data, size, values);
    numeric::store_values(kFloat32, values, size, to + done * sizeof(float));
  }
}

void TileArithmetic::pack_rows(ElementRows from, Extent extent, uint8_t* panel) const {
  if (extent.columns < panel_columns()) {
    std::memset(panel, 0, base::ceil_div(extent.rows, values_per_lane()) * kPanelBytes);
  }
  if (sum_type_ != kInt32) return decode(from, extent, panel, kPanelBytes);

  const Decoding decoding = byte_decoding(from);
  const size_t pairs = extent.rows / 2;
  auto* const values = reinterpret_cast<int16_t*>(panel);
  constexpr size_t kStride = kPanelBytes / sizeof *values;
  bytes_.interleave({from.data, 2 * from.stride}, {from.data + from.stride, 2 * from.stride},
                    {pairs, extent.columns}, decoding, values, kStride);
  if (extent.rows % 2 == 0) return;
  uint8_t zeros[kPanelColumns];
  std::memset(zeros, zero_byte(decoding), sizeof zeros);
  bytes_.interleave({from.from(2 * pairs, 0).data, 0}, {zeros, 0}, {1, extent.columns}, decoding,
                    values + pairs * kStride, kStride);
}

bool TileArithmetic::store(const uint8_t* sums, size_t count, ElementType type,
                           uint8_t* output) const {
  size_t done = 0;
  if (type == kFloat16 && sum_type_ == kFloat32) {
    floats_.narrow_to_halves(reinterpret_cast<const float*>(sums), kLanes, count / kLanes, output);
    done = count / kLanes * kLanes;
  }
  bool in_range = true;
  for (; done < count; done += kChunk) {
    double values[kChunk];
    const size_t size = std::min(kChunk, count - done);
    numeric::load_values(sum_type_, sums + done * lane_bytes(), size, values);
    numeric::store_values(type, values, size, output + done * size_of(type));
    if (numeric::is_float(type)) continue;
    const numeric::IntegerRange range = numeric::range_of(type);
    for (size_t i = 0; i < size; ++i) in_range &= range.contains(static_cast<int64_t>(values[i]));
  }
  return in_range;
}

}  // namespace npuforge::kernels
