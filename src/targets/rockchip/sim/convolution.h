// CNA and CORE: the sums of a convolution, described as plain data.
#pragma once

#include <optional>
#include <vector>

#include "kernels/tiled_convolution.h"
#include "targets/rockchip/hw/rounding.h"
#include "targets/rockchip/sim/core_state.h"
#include "targets/rockchip/sim/cube.h"

namespace npuforge::rockchip {

/// Weights as they lie in memory, and all else that decides their packed form.
struct StoredWeights {
  uint64_t address = 0;
  size_t kernels = 1;   ///< 1 if depthwise
  size_t channels = 1;  ///< with their padding
  kernels::TiledFilter filter;
  /// Added to every weight of an output channel, which is what the DPU's weight offset comes to.
  /// Empty for float16.
  std::vector<int16_t> offsets;

  auto operator<=>(const StoredWeights&) const = default;
};

struct InputConverter {
  std::array<Converter, 4> channels;
  size_t period = 4;  ///< bytes after which the first of `channels` applies again
  bool signed_input = true;
};

struct Convolution {
  Precision type = Precision::kInt8;  ///< or a 16-bit float
  kernels::Window window;
  Placement features;
  size_t row_pitch = 0;
  size_t surface_pitch = 0;
  uint32_t pad_value = 0;
  std::optional<InputConverter> converter;
  StoredWeights weights;
  Placement weight_bytes;
  /// A transposed convolution first moves its pixels this many rows and columns apart, with padding
  /// between them. `window` is over the result.
  std::optional<kernels::Extent> spread;

  /// No integer sum is larger in magnitude, whatever the features and weights hold.
  double largest_sum() const;
};

/// Leaves the weight offsets, which are the DPU's, at zero.
Convolution decode_convolution(const Snapshot& registers, const runtime::SimulatedMemory& memory);

/// An Error if the tile or a kernel does not fit its share of the convolution buffer.
void check_cbuf(const Snapshot& registers);

}  // namespace npuforge::rockchip
