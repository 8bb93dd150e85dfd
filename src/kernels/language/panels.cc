#include "kernels/language/panels.h"

#include <cstring>

namespace npuforge::kernels {
namespace {

constexpr size_t kHalf = kPanelRows / 2;

void pack_scales(const uint16_t* scales, uint8_t* packed) {
  uint16_t paired[kPanelRows];
  for (size_t row = 0; row < kHalf; ++row) {
    paired[2 * row] = scales[row];
    paired[2 * row + 1] = scales[kHalf + row];
  }
  std::memcpy(packed, paired, sizeof paired);
}

}  // namespace

void pack_group(const WeightGroup& group, PanelFormat format, uint8_t* packed) {
  for (size_t input = 0; input < kGroupInputs; input += kStepInputs) {
    uint32_t rows[kPanelRows];
    for (size_t row = 0; row < kPanelRows; ++row) {
      rows[row] = group.codes[input][row] | group.codes[input + 1][row] << 8 |
                  group.codes[input + 2][row] << 16 | uint32_t{group.codes[input + 3][row]} << 24;
    }
    if (format != PanelFormat::kCentred8) {
      for (size_t row = 0; row < kHalf; ++row) rows[row] |= rows[kHalf + row] << 4;
    }
    std::memcpy(packed, rows, step_bytes(format));
    packed += step_bytes(format);
  }
  pack_scales(group.scales, packed);
  if (format == PanelFormat::kAffine4) pack_scales(group.minima, packed + kScaleBytes);
}

}  // namespace npuforge::kernels
