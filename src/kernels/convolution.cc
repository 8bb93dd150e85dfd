#include "kernels/convolution.h"

#include "kernels/drivers/drivers.h"
#include "kernels/drivers/support.h"

namespace npuforge::kernels {
namespace {

/// What one input pixel adds to one output channel through one tap.
uint32_t tap_sum(const Convolution& convolution, const uint8_t* pixel, int64_t tap,
                 int32_t channel) {
  if (convolution.depthwise) {
    const int32_t multiplier = convolution.output_channels / convolution.input_channels;
    const uint8_t weight = convolution.weights[tap * convolution.output_channels + channel];
    return convolution.input.decode(pixel[channel / multiplier]) *
           convolution.weight.decode(weight);
  }
  const uint8_t* weights =
      &convolution
           .weights[(channel * convolution.window.taps() + tap) * convolution.input_channels];
  uint32_t sum = 0;
  for (int32_t i = 0; i < convolution.input_channels; ++i) {
    sum += convolution.input.decode(pixel[i]) * convolution.weight.decode(weights[i]);
  }
  return sum;
}

int32_t accumulate(const Convolution& convolution, const uint8_t* image, int32_t y, int32_t x,
                   int32_t channel) {
  const auto& [rows, columns] = convolution.window;
  uint32_t sum = convolution.biases[channel];
  for (int32_t r = 0; r < rows.taps; ++r) {
    for (int32_t c = 0; c < columns.taps; ++c) {
      const int64_t row = rows.position(y, r);
      const int64_t column = columns.position(x, c);
      if (!rows.contains(row) || !columns.contains(column)) continue;
      const uint8_t* pixel = image + (row * columns.input + column) * convolution.input_channels;
      sum += tap_sum(convolution, pixel, int64_t{r} * columns.taps + c, channel);
    }
  }
  return static_cast<int32_t>(sum);
}

class PlainKernel final : public Kernel {
 public:
  explicit PlainKernel(const Convolution& convolution)
      : weights_(convolution.weights.begin(), convolution.weights.end()),
        convolution_(convolution) {
    convolution_.weights = weights_;
  }

  void run(const uint8_t* input, uint8_t* output) const override {
    convolve(convolution_, input, output);
  }

 private:
  std::vector<uint8_t> weights_;
  Convolution convolution_;
};

}  // namespace

void convolve(const Convolution& convolution, const uint8_t* input, uint8_t* output) {
  const Window& window = convolution.window;
  for (int32_t batch = 0; batch < convolution.batches; ++batch) {
    const uint8_t* image = input + batch * window.input_pixels() * convolution.input_channels;
    for (int32_t y = 0; y < window.rows.output; ++y) {
      for (int32_t x = 0; x < window.columns.output; ++x) {
        for (int32_t channel = 0; channel < convolution.output_channels; ++channel) {
          *output++ =
              convolution.epilogue.encode(accumulate(convolution, image, y, x, channel), channel);
        }
      }
    }
  }
}

std::unique_ptr<Kernel> make_kernel(const Convolution& convolution, Workspace& workspace,
                                    InstructionSet set) {
  if (!convolution.borrows_weights) {
    if (auto kernel = make_fused_kernel(convolution, workspace, set)) return kernel;
  }
  const MicroKernels& micro = micro_kernels(set);
  if (!convolution.depthwise) return make_matrix_kernel(convolution, workspace, micro);
  if (auto kernel = make_depthwise_kernel(convolution, workspace, micro)) return kernel;
  return std::make_unique<PlainKernel>(convolution);
}

}  // namespace npuforge::kernels
