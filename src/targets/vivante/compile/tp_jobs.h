// Jobs for the tensor processors: moving bytes, looking them up, and keeping the largest.
#pragma once

#include <vector>

#include "kernels/window.h"
#include "targets/vivante/compile/nn_job.h"
#include "targets/vivante/hw/tp_descriptor.h"

namespace npuforge::vivante {

struct TpJob {
  /// One, or one for each core. Their addresses are offsets from the operands' starts.
  std::vector<TpDescriptor> parts;
  int64_t output_bytes = 0;
  bool pads = false;
  base::SharedBytes table;
};

/// output = entries(input - its zero point) * factor + its zero point; see hw/tp_table.h.
struct TpTable {
  std::vector<uint32_t> entries;
  uint8_t input_zero_point = 0;
  uint8_t output_zero_point = 0;
  float scale = 1;
  bool starts_like_padding = false;  ///< as Mesa starts the parts of some functions

  /// The scale as the descriptor holds it.
  double factor() const;
};

/// The bytes of an interleaved image, seen as an array [channels][rows][columns].
inline ImageSize as_interleaved(ImageSize image) {
  return {image.columns, image.channels, image.rows};
}

/// From interleaved channels (NHWC) to planes, and back.
TpJob transpose(ImageSize image, uint8_t zero_point);
TpJob detranspose(ImageSize image, uint8_t zero_point);

/// Pads an array [channels][rows][columns] with the zero point.
TpJob pad(ImageSize image, ImageSize before, ImageSize after, uint8_t zero_point, const Chip& chip);

TpJob copy(ImageSize image, const Chip& chip);

TpJob look_up(ImageSize image, const TpTable& table, const Chip& chip);

/// Of planes, for a square window with a stride of 1 or 2. Each job reads the one before.
std::vector<TpJob> max_pool(const kernels::Window& window, int64_t channels);

/// What a TP job can add before and after the outermost dimension.
constexpr int64_t kMaxBorderPlanes = 3;

/// Pads a planar image and deals the pixels of each plane to stride x stride planes, so that a
/// strided window becomes a smaller one of stride 1. Plane (z * row stride + a) * column stride + b
/// has the rows a, a + stride, ... and the columns b, b + stride, ... of plane z. Of `window` it
/// reads the input's size, the strides and the padding.
TpJob reshuffle(const kernels::Window& window, ImageSize output, uint8_t zero_point,
                const Chip& chip);

}  // namespace npuforge::vivante
