// A float32 NHWC convolution with constant weights on the fused micro-kernels.
#include <cstring>

#include "kernels/drivers/fused_plan.h"
#include "kernels/general_convolution.h"

namespace npuforge::kernels {
namespace {

using Form = GeneralConvolution::Form;

class FusedFloatKernel final : public Kernel {
 public:
  FusedFloatKernel(const GeneralConvolution& convolution, const LayerShape& shape,
                   const ConstantOperands& constants, const FusedKernels& kernels,
                   Workspace& workspace)
      : plan_(shape, {}, 1, kernels, workspace),
        weights_(plan_.packed_bytes()),
        biases_(plan_.channels()),
        layer_(plan_.layer()) {
    plan_.for_each_filter([&](size_t channel, size_t first, std::span<const int32_t> indices) {
      const auto [offset, stride] = plan_.column(channel);
      for (size_t step = 0; step < indices.size(); ++step) {
        std::memcpy(weights_.data() + offset + step * stride,
                    constants.weights + (first + indices[step]) * sizeof(float), sizeof(float));
      }
      if (convolution.biases == 0) return;
      biases_.data()[channel] =
          base::load<float>(constants.biases + channel % convolution.biases * sizeof(float));
    });
    layer_.weights = weights_.data();
    layer_.biases = reinterpret_cast<const uint8_t*>(biases_.data());
    layer_.min = convolution.min;
    layer_.max = convolution.max;
  }

  void run(const uint8_t* input, uint8_t* output) const override {
    plan_.run(input, [&](FusedPlan::Part part, uint8_t* /*scratch*/) {
      FusedBlock& block = part.block;
      block.output_stride = plan_.channels() * sizeof(float);
      block.output =
          output + part.first_pixel * block.output_stride + block.first_channel * sizeof(float);
      plan_.multiply(layer_, block);
    });
  }

 private:
  FusedPlan plan_;
  PackedArray<uint8_t> weights_;
  PackedArray<float> biases_;
  FusedLayer layer_;
};

}  // namespace

std::unique_ptr<Kernel> make_packed_kernel(const GeneralConvolution& convolution,
                                           const ConstantOperands& constants, Workspace& workspace,
                                           InstructionSet set) {
  const GeneralConvolution& c = convolution;
  const FusedKernels* kernels = fused_kernels(set);
  const LayerShape shape{.batches = static_cast<size_t>(c.batches) * c.axes[0].input,
                         .window = {c.axes[1], c.axes[2]},
                         .input_channels = static_cast<size_t>(c.input_channels),
                         .output_channels = static_cast<size_t>(c.output_channels),
                         .depthwise = c.form == Form::kDepthwise,
                         .floats = true};
  const bool all_float32 = c.input_type == ElementType::kFloat32 && c.weight_type == c.input_type &&
                           c.output_type == c.input_type;
  const bool flat = is_pointwise({c.axes[0], {}});
  if (!kernels || !all_float32 || !flat || (c.form != Form::kDense && !shape.depthwise) ||
      !FusedPlan::suits(shape))
    return nullptr;
  return std::make_unique<FusedFloatKernel>(c, shape, constants, *kernels, workspace);
}

}  // namespace npuforge::kernels
