// An NHWC convolution with constant weights on the fused micro-kernels, whose output is its sums:
// of float32 in a depthwise layer, or of int16 values times int8 weights.
#include <cstring>

#include "kernels/drivers/fused_plan.h"
#include "kernels/float_layers.h"
#include "kernels/tap_runs.h"
#include "numeric/values.h"

namespace npuforge::kernels {
namespace {

using enum ElementType;
using Form = GeneralConvolution::Form;

/// Whatever the words, a lane holds their sum if the weights' magnitudes add up to at most this.
constexpr int64_t kMostWeightInALane = INT32_MAX / -INT16_MIN;
/// Of an int8 less its zero point.
constexpr int64_t kLargestWeight = UINT8_MAX;

/// Whether any int16 input keeps the sums of a layer with int8 weights inside int48.
bool sums_fit(const GeneralConvolution& c, const ConstantOperands& constants) {
  const double terms =
      1.0 * volume(c, &WindowAxis::taps) * (c.form == Form::kDepthwise ? 1 : c.input_channels);
  const double room =
      static_cast<double>(numeric::range_of(kInt48).highest) - terms * kLargestWeight * -INT16_MIN;
  for (int32_t i = 0; i < c.biases; ++i) {
    if (std::abs(numeric::load_value<double>(kInt48, constants.biases, i)) > room) return false;
  }
  return room >= 0;
}

class FusedSumsKernel final : public Kernel {
 public:
  FusedSumsKernel(const GeneralConvolution& c, const LayerShape& shape,
                  const ConstantOperands& constants, const FusedKernels& kernels,
                  Workspace& workspace)
      : plan_(shape, {}, 1, kernels, workspace),
        sum_bytes_(size_of(c.output_type)),
        weights_(plan_.packed_bytes()),
        biases_(base::round_up(plan_.channels(), kernels.lanes) * sum_bytes_),
        layer_(plan_.layer()) {
    c.input_type == kFloat32 ? pack_floats(constants) : pack_words(constants);
    for (size_t channel = 0; c.biases != 0 && channel < plan_.channels(); ++channel) {
      std::memcpy(biases_.data() + channel * sum_bytes_,
                  constants.biases + channel % c.biases * sum_bytes_, sum_bytes_);
    }
    layer_.weights = weights_.data();
    layer_.biases = biases_.data();
    layer_.min = c.min;
    layer_.max = c.max;
  }

  void run(const uint8_t* input, uint8_t* output) const override {
    plan_.run(input, [&](FusedPlan::Part part, uint8_t* /*scratch*/) {
      FusedBlock& block = part.block;
      block.output_stride = plan_.channels() * sum_bytes_;
      block.output =
          output + part.first_pixel * block.output_stride + block.first_channel * sum_bytes_;
      plan_.multiply(layer_, block);
    });
  }

 private:
  void pack_floats(const ConstantOperands& constants) {
    plan_.for_each_filter([&](size_t channel, size_t first, std::span<const int32_t> indices) {
      const auto [offset, stride] = plan_.column(channel);
      for (size_t step = 0; step < indices.size(); ++step) {
        std::memcpy(weights_.data() + offset + step * stride,
                    constants.weights + (first + indices[step]) * sizeof(float), sizeof(float));
      }
    });
  }

  void pack_words(const ConstantOperands& constants) {
    layer_.safe_steps = layer_.steps;
    plan_.for_each_filter([&](size_t channel, size_t first, std::span<const int32_t> indices) {
      const auto [offset, stride] = plan_.column(channel);
      int64_t magnitudes = 0;
      for (size_t i = 0; i < indices.size(); ++i) {
        if (indices[i] < 0) continue;
        const int32_t weight = static_cast<int8_t>(constants.weights[first + indices[i]]) -
                               constants.weight_zero_point;
        base::store(weights_.data() + offset + i / 2 * stride + i % 2 * sizeof(int16_t),
                    static_cast<int16_t>(weight));
        magnitudes += std::abs(weight);
      }
      if (magnitudes > kMostWeightInALane)
        layer_.safe_steps = kMostWeightInALane / (2 * kLargestWeight);
    });
  }

  FusedPlan plan_;
  size_t sum_bytes_;
  PackedArray<uint8_t> weights_;
  PackedArray<uint8_t> biases_;
  FusedLayer layer_;
};

class WithoutAddend final : public Kernel {
 public:
  explicit WithoutAddend(std::unique_ptr<BinaryKernel> dense) : dense_(std::move(dense)) {}

  void run(const uint8_t* input, uint8_t* output) const override {
    dense_->run(input, nullptr, output);
  }

 private:
  std::unique_ptr<BinaryKernel> dense_;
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
                size_of(c.output_type) * c.axes[2].taps * c.output_channels},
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
  const size_t filter_bytes = c.input_channels * size_of(c.weight_type);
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
  auto pointwise = make_packed_kernel(
      dense, {weights.data(), constants.biases, constants.weight_zero_point}, workspace, set);
  return pointwise ? std::make_unique<SpreadingKernel>(c, std::move(pointwise)) : nullptr;
}

}  // namespace

std::unique_ptr<Kernel> make_packed_kernel(const GeneralConvolution& convolution,
                                           const ConstantOperands& constants, Workspace& workspace,
                                           InstructionSet set) {
  const GeneralConvolution& c = convolution;
  const bool words = c.input_type == kInt16 && c.weight_type == kInt8 && c.output_type == kInt48 &&
                     sums_fit(c, constants);
  const FusedKernels* kernels = fused_kernels(set);
  const std::optional<LayerShape> shape = LayerShape::of(c);
  if (!kernels || !(is_float32(c) || words) || !shape) return nullptr;
  if (c.form == Form::kTransposed && SpreadingKernel::suits(c))
    return make_spreading_kernel(c, constants, workspace, set);
  if (auto depthwise = make_depthwise_kernel(c, constants, workspace, set)) return depthwise;
  if ((c.form != Form::kDense && !shape->depthwise) || !FusedPlan::suits(*shape)) return nullptr;
  if (!words && !shape->depthwise)
    return std::make_unique<WithoutAddend>(make_dense_kernel(c, constants, workspace, set));
  return std::make_unique<FusedSumsKernel>(c, *shape, constants, *kernels, workspace);
}

}  // namespace npuforge::kernels
