// The sizes that data has on the chip. An *atom* is 16 bytes of one pixel's channels, a *surface*
// is one atom of every pixel, and a *cube* is all surfaces.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/arithmetic.h"
#include "targets/rockchip/hw/registers.h"

namespace npuforge::rockchip {

constexpr size_t kAtomBytes = 16;
/// `cna::real_channels` counts inside the last this many channels, of any type.
constexpr int32_t kRealChannelSpan = 64;

/// Of any type but int4.
constexpr size_t bytes_of(Precision type) {
  if (type == Precision::kInt8) return 1;
  return type == Precision::kInt32 || type == Precision::kFloat32 ? 4 : 2;
}
constexpr bool is_float(Precision type) {
  return type == Precision::kFloat16 || type == Precision::kBfloat16 || type == Precision::kFloat32;
}
constexpr size_t surfaces_of(size_t channels, Precision type) {
  return base::ceil_div(channels * bytes_of(type), kAtomBytes);
}

/// The CBUF, which holds a convolution's features and weights.
constexpr int64_t kBanks = 12;
constexpr int64_t kBankBytes = 32 << 10;
constexpr int64_t kEntryAtoms = 4;

/// Whole entries hold four atoms of a pixel. The one or two atoms left over share an entry with
/// those of other pixels.
constexpr int64_t entries_per_row(int64_t width, int64_t atoms) {
  const int64_t rest = atoms % kEntryAtoms;
  return atoms / kEntryAtoms * width +
         (rest == 3 ? width : base::ceil_div(rest * width, kEntryAtoms));
}

/// What a pixel of packed input takes there. A guess that fits every vendor task: 4 bytes for one
/// int8 channel, 8 for one of float16, and an atom for three.
constexpr int64_t packed_pixel_bytes(size_t channels, Precision type) {
  const size_t bytes = channels * bytes_of(type);
  return bytes > 2 ? kAtomBytes : 4 * bytes;
}

}  // namespace npuforge::rockchip
