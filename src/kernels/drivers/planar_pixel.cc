// A fully connected layer has one pixel, whose planes are single bytes. That is NHWC as well, so it
// can have the fused kernels, which read their weights as bytes.
#include "kernels/drivers/drivers.h"
#include "kernels/drivers/support.h"

namespace npuforge::kernels {
namespace {

bool is_one_dense_pixel(const PlanarConvolution& convolution) {
  if (!is_pointwise(convolution.window) || convolution.window.input_pixels() != 1 ||
      convolution.input_plane_stride != 1 || convolution.filters.empty()) {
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

  const size_t depth = convolution.input_planes;
  std::vector<uint8_t> weights(convolution.filters.size() * depth, zero_point);
  Convolution dense{.input_channels = convolution.input_planes,
                    .output_channels = static_cast<int32_t>(convolution.filters.size()),
                    .input = convolution.input,
                    .weight = {ElementType::kUint8, zero_point},
                    .weights = weights,
                    .epilogue = convolution.epilogue};
  for (const PlanarFilter& filter : convolution.filters) {
    uint8_t* row = &weights[dense.biases.size() * depth];
    for (size_t i = 0; i < filter.planes.size(); ++i)
      row[filter.planes[i]] = static_cast<uint8_t>(filter.weights[i] + zero_point);
    dense.biases.push_back(filter.bias);
  }
  return make_fused_kernel(dense, workspace, set);
}

}  // namespace npuforge::kernels
