// A fully connected layer makes one pixel, from single bytes or from planes that its window just
// covers. That is NHWC as well, so it can have the fused kernels, which read their weights as
// bytes.
#include "kernels/drivers/drivers.h"
#include "kernels/drivers/support.h"

namespace npuforge::kernels {
namespace {

bool just_covers(const WindowAxis& axis) {
  return axis.output == 1 && axis.taps == axis.input && axis.dilation == 1 && axis.pad_before == 0;
}

bool is_one_dense_pixel(const PlanarConvolution& convolution) {
  const Window& window = convolution.window;
  if (!just_covers(window.rows) || !just_covers(window.columns) || convolution.filters.empty() ||
      convolution.input_plane_stride != static_cast<size_t>(window.taps()) ||
      !has_no_gaps(window.rows.input, window.columns.input, convolution.input_row_stride) ||
      convolution.input_planes * window.taps() > INT32_MAX) {
    return false;
  }
  size_t listed = 0;
  for (size_t i = 0; i < convolution.filters.size(); ++i) {
    if (convolution.filters[i].output_offset != i) return false;
    listed += convolution.filters[i].planes.size();
  }
  return 4 * listed >= convolution.filters.size() * convolution.input_planes;
}

}  // namespace

std::unique_ptr<Kernel> make_pixel_kernel(const PlanarConvolution& convolution,
                                          Workspace& workspace, InstructionSet set) {
  if (!is_one_dense_pixel(convolution)) return nullptr;
  int least = 0;
  int most = 0;
  for (const PlanarFilter& filter : convolution.filters) {
    for (const int weight : filter.weights) {
      least = std::min(least, weight);
      most = std::max(most, weight);
    }
  }
  if (most - least > UINT8_MAX) return nullptr;
  // The kernels have least to do for weights that are signed bytes as they stand.
  const int zero_point = std::clamp(128, -least, UINT8_MAX - most);

  const size_t taps = convolution.window.taps();
  const size_t depth = convolution.input_planes * taps;
  std::vector<uint8_t> weights(convolution.filters.size() * depth, zero_point);
  Convolution dense{.input_channels = static_cast<int32_t>(depth),
                    .output_channels = static_cast<int32_t>(convolution.filters.size()),
                    .input = convolution.input,
                    .weight = {ElementType::kUint8, zero_point},
                    .weights = weights,
                    .epilogue = convolution.epilogue};
  for (const PlanarFilter& filter : convolution.filters) {
    uint8_t* row = &weights[dense.biases.size() * depth];
    const int16_t* weight = filter.weights.data();
    for (const size_t plane : filter.planes) {
      for (size_t tap = 0; tap < taps; ++tap)
        row[plane * taps + tap] = static_cast<uint8_t>(*weight++ + zero_point);
    }
    dense.biases.push_back(filter.bias);
  }
  return make_fused_kernel(dense, workspace, set);
}

}  // namespace npuforge::kernels
