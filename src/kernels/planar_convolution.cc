#include "kernels/planar_convolution.h"

#include "kernels/drivers/drivers.h"
#include "kernels/drivers/support.h"

namespace npuforge::kernels {
namespace {

int32_t accumulate(const PlanarConvolution& convolution, const PlanarFilter& filter,
                   const uint8_t* input, int32_t y, int32_t x) {
  const auto& [rows, columns] = convolution.window;
  const int16_t* weight = filter.weights.data();
  uint32_t sum = filter.bias;
  for (const int32_t plane : filter.planes) {
    for (int32_t r = 0; r < rows.taps; ++r) {
      for (int32_t c = 0; c < columns.taps; ++c, ++weight) {
        const int64_t row = rows.position(y, r);
        const int64_t column = columns.position(x, c);
        if (!rows.contains(row) || !columns.contains(column)) continue;
        const size_t offset =
            plane * convolution.input_plane_stride + row * convolution.input_row_stride + column;
        sum += convolution.input.decode(input[offset]) * *weight;
      }
    }
  }
  return static_cast<int32_t>(sum);
}

class PlainKernel final : public Kernel {
 public:
  explicit PlainKernel(PlanarConvolution convolution) : convolution_(std::move(convolution)) {}

  void run(const uint8_t* input, uint8_t* output) const override {
    convolve(convolution_, input, output);
  }

 private:
  PlanarConvolution convolution_;
};

}  // namespace

void convolve(const PlanarConvolution& convolution, const uint8_t* input, uint8_t* output) {
  for (size_t channel = 0; channel < convolution.filters.size(); ++channel) {
    const PlanarFilter& filter = convolution.filters[channel];
    for (int32_t y = 0; y < convolution.window.rows.output; ++y) {
      for (int32_t x = 0; x < convolution.window.columns.output; ++x) {
        output[filter.output_offset + y * convolution.output_row_stride + x] =
            convolution.epilogue.encode(accumulate(convolution, filter, input, y, x), channel);
      }
    }
  }
}

std::unique_ptr<Kernel> make_kernel(const PlanarConvolution& convolution, Workspace& workspace,
                                    InstructionSet set) {
  const MicroKernels& micro = micro_kernels(set);
  if (auto kernel = make_pixel_kernel(convolution, workspace, set)) return kernel;
  if (auto kernel = make_scaling_kernel(convolution, workspace, set)) return kernel;
  if (auto kernel = make_matrix_kernel(convolution, workspace, micro)) return kernel;
  if (auto kernel = make_stencil_kernel(convolution, workspace, micro)) return kernel;
  return std::make_unique<PlainKernel>(convolution);
}

}  // namespace npuforge::kernels
