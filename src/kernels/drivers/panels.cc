#include "kernels/drivers/panels.h"

#include "base/bytes.h"

namespace npuforge::kernels {
namespace {

template <typename Lane>
void transpose_singly(ByteRows from, Extent extent, uint8_t* panel) {
  for (size_t step = 0; step < extent.columns; ++step, panel += kPanelBytes) {
#pragma GCC unroll 8
    for (size_t row = 0; row < extent.rows; ++row) {
      base::store(panel + row * sizeof(Lane),
                  base::load<Lane>(from.data + row * from.stride + step * sizeof(Lane)));
    }
  }
}

/// Four steps of four columns.
void transpose_square(const uint8_t* from, size_t stride, uint8_t* to) {
  using Quad [[gnu::vector_size(16)]] = uint32_t;
  const auto low = [](Quad a, Quad b) { return Quad{a[0], b[0], a[1], b[1]}; };
  const auto high = [](Quad a, Quad b) { return Quad{a[2], b[2], a[3], b[3]}; };
  const auto row = [&](size_t index) { return base::load<Quad>(from + index * stride); };
  const Quad even_low = low(row(0), row(2));
  const Quad odd_low = low(row(1), row(3));
  const Quad even_high = high(row(0), row(2));
  const Quad odd_high = high(row(1), row(3));
  base::store(to, low(even_low, odd_low));
  base::store(to + kPanelBytes, high(even_low, odd_low));
  base::store(to + 2 * kPanelBytes, low(even_high, odd_high));
  base::store(to + 3 * kPanelBytes, high(even_high, odd_high));
}

}  // namespace

void transpose_to_panel(ByteRows lanes, Extent extent, size_t lane_bytes, uint8_t* panel) {
  const bool whole = extent.rows * lane_bytes == kPanelBytes;
  if (!whole) std::memset(panel, 0, extent.columns * kPanelBytes);
  if (lane_bytes == 8) return transpose_singly<uint64_t>(lanes, extent, panel);
  size_t step = 0;
  for (; whole && step + 4 <= extent.columns; step += 4) {
#pragma GCC unroll 4
    for (size_t row = 0; row < kPanelColumns; row += 4) {
      transpose_square(lanes.data + row * lanes.stride + 4 * step, lanes.stride,
                       panel + step * kPanelBytes + 4 * row);
    }
  }
  transpose_singly<uint32_t>({lanes.data + 4 * step, lanes.stride},
                             {extent.rows, extent.columns - step}, panel + step * kPanelBytes);
}

}  // namespace npuforge::kernels
