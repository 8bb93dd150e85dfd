// The common depthwise float32 layers, read where they lie: taps in the padding are left out.
#include <cstring>

#include "kernels/drivers/float_panels.h"
#include "kernels/float_layers.h"

namespace npuforge::kernels {
namespace {

class FloatDepthwise final : public Kernel {
 public:
  FloatDepthwise(const GeneralConvolution& c, const ConstantOperands& constants, DepthwiseLoop loop,
                 Workspace& workspace)
      : c_(c),
        loop_(loop),
        pixel_(c.output_channels * sizeof(float)),
        rows_(static_cast<size_t>(c.batches) * c.axes[0].output * c.axes[1].output),
        weights_(taps() * pixel_),
        biases_(biases_of(c, constants)),
        scheduler_(workspace, 1.0 * taps() * rows_ * c.axes[2].output * pixel_ / 2) {
    std::memcpy(weights_.data(), constants.weights, taps() * pixel_);
  }

  void run(const uint8_t* input, uint8_t* output) const override {
    const WindowAxis& down = c_.axes[1];
    const WindowAxis& across = c_.axes[2];
    const size_t line = across.input * pixel_;
    scheduler_.run(rows_, [&](size_t index, uint8_t* /*scratch*/) {
      const int64_t top = down.position(index % down.output, 0);
      const Range inside = indices_inside(top, 1, down.taps, down.input);
      const size_t first = inside.empty() ? 0 : top + inside.begin;
      loop_({.input = {input + (index / down.output * down.input + first) * line, line},
             .tap_rows = inside.size(),
             .input_pixels = static_cast<size_t>(across.input),
             .pad_before = static_cast<size_t>(across.pad_before),
             .output_pixels = static_cast<size_t>(across.output),
             .pixel_bytes = pixel_,
             .weights = weights_.data() + inside.begin * across.taps * pixel_,
             .biases = biases_.data(),
             .min = c_.min,
             .max = c_.max,
             .output = output + index * across.output * pixel_});
    });
  }

 private:
  size_t taps() const { return static_cast<size_t>(c_.axes[1].taps) * c_.axes[2].taps; }

  GeneralConvolution c_;
  DepthwiseLoop loop_;
  size_t pixel_;  ///< in bytes
  size_t rows_;   ///< of the output, over all batches
  PackedArray<uint8_t> weights_;
  PackedArray<uint8_t> biases_;
  Scheduler scheduler_;
};

}  // namespace

std::unique_ptr<Kernel> make_depthwise_kernel(const GeneralConvolution& convolution,
                                              const ConstantOperands& constants,
                                              Workspace& workspace, InstructionSet set) {
  const GeneralConvolution& c = convolution;
  const ProductKernels* loops = product_kernels(set);
  const auto& [depth, rows, columns] = c.axes;
  if (c.form != GeneralConvolution::Form::kDepthwise || !is_float32(c) || !loops ||
      c.input_channels != c.output_channels ||
      static_cast<size_t>(c.output_channels) < loops->lanes || !is_pointwise({depth, {}}) ||
      rows.dilation != 1 || columns.dilation != 1 || columns.pad_before < 0)
    return nullptr;
  const DepthwiseLoop loop = loops->depthwise_loop(columns.taps, columns.stride);
  return loop ? std::make_unique<FloatDepthwise>(c, constants, loop, workspace) : nullptr;
}

}  // namespace npuforge::kernels
