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

/// A transposed layer whose windows lie side by side is a pointwise one, whose channels are then
/// spread over each window.
class SpreadingKernel final : public Kernel {
 public:
  static bool suits(const GeneralConvolution& c) {
    return std::ranges::all_of(c.axes, [](const WindowAxis& axis) {
      return axis.taps == axis.stride && axis.pad_before == 0 &&
             axis.output == int64_t{axis.input} * axis.stride;
    });
  }

  SpreadingKernel(const GeneralConvolution& c, std::unique_ptr<Kernel> pointwise)
      : pointwise_(std::move(pointwise)),
        rows_(static_cast<size_t>(c.batches) * c.axes[0].input * c.axes[1].input),
        window_rows_(c.axes[1].taps),
        pieces_{static_cast<size_t>(c.axes[2].input),
                sizeof(float) * c.axes[2].taps * c.output_channels},
        windows_(rows_ * window_rows_ * pieces_.rows * pieces_.columns) {}

  void run(const uint8_t* input, uint8_t* output) const override {
    pointwise_->run(input, windows_.data());
    const size_t row_bytes = pieces_.rows * pieces_.columns;
    for (size_t row = 0; row < rows_ * window_rows_; ++row) {
      const size_t tap = row % window_rows_;
      copy_rows({windows_.data() + (row - tap) * row_bytes + tap * pieces_.columns,
                 window_rows_ * pieces_.columns},
                pieces_, output + row * row_bytes, pieces_.columns);
    }
  }

 private:
  std::unique_ptr<Kernel> pointwise_;
  size_t rows_;  ///< of the input, over all batches
  size_t window_rows_;
  Extent pieces_;  ///< of an output row: one for each window
  base::PageBuffer windows_;
};

std::unique_ptr<Kernel> make_spreading_kernel(const GeneralConvolution& c,
                                              const ConstantOperands& constants,
                                              Workspace& workspace, InstructionSet set) {
  const size_t taps = static_cast<size_t>(c.axes[1].taps) * c.axes[2].taps;
  const size_t filter_bytes = c.input_channels * sizeof(float);
  std::vector<uint8_t> weights(taps * c.output_channels * filter_bytes);
  for (size_t tap = 0; tap < taps; ++tap) {
    copy_rows({constants.weights + tap * filter_bytes, taps * filter_bytes},
              {static_cast<size_t>(c.output_channels), filter_bytes},
              &weights[tap * c.output_channels * filter_bytes], filter_bytes);
  }
  GeneralConvolution dense = c;
  dense.form = Form::kDense;
  dense.output_channels *= static_cast<int32_t>(taps);  // and the biases repeat
  for (WindowAxis& axis : dense.axes) axis = {axis.input, axis.input};
  auto pointwise = make_packed_kernel(dense, {weights.data(), constants.biases}, workspace, set);
  return pointwise ? std::make_unique<SpreadingKernel>(c, std::move(pointwise)) : nullptr;
}

}  // namespace

std::unique_ptr<Kernel> make_packed_kernel(const GeneralConvolution& convolution,
                                           const ConstantOperands& constants, Workspace& workspace,
                                           InstructionSet set) {
  const GeneralConvolution& c = convolution;
  // A dense tile that is one vector wide waits for its loads. Two narrower ones sum the same way.
  const bool narrow = set == InstructionSet::kAvx512Vnni && c.form == Form::kDense &&
                      static_cast<size_t>(c.output_channels) <= fused_kernels(set)->lanes;
  const FusedKernels* kernels = fused_kernels(narrow ? InstructionSet::kAvx2 : set);
  const LayerShape shape{.batches = static_cast<size_t>(c.batches) * c.axes[0].input,
                         .window = {c.axes[1], c.axes[2]},
                         .input_channels = static_cast<size_t>(c.input_channels),
                         .output_channels = static_cast<size_t>(c.output_channels),
                         .depthwise = c.form == Form::kDepthwise,
                         .floats = true};
  const bool all_float32 = c.input_type == ElementType::kFloat32 && c.weight_type == c.input_type &&
                           c.output_type == c.input_type;
  const bool flat = is_pointwise({c.axes[0], {}});
  if (!kernels || !all_float32 || !flat) return nullptr;
  if (c.form == Form::kTransposed && SpreadingKernel::suits(c))
    return make_spreading_kernel(c, constants, workspace, set);
  if ((c.form != Form::kDense && !shape.depthwise) || !FusedPlan::suits(shape)) return nullptr;
  return std::make_unique<FusedFloatKernel>(c, shape, constants, *kernels, workspace);
}

}  // namespace npuforge::kernels
