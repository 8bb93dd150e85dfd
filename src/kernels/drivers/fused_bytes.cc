// An 8-bit NHWC convolution on the fused micro-kernels.
//
// Values are staged with their zero point, whose products go into the biases. A weight without its
// zero point can take 9 bits, which a lane of four has no room for. A depthwise layer then makes
// several passes, each with a part of the weight. A dense layer moves all weights into range, and
// takes off again what that adds to each pixel.
#include <cstring>

#include "kernels/drivers/drivers.h"
#include "kernels/drivers/float_scaling.h"
#include "kernels/drivers/fused_plan.h"
#include "kernels/drivers/requantizer.h"

namespace npuforge::kernels {
namespace {

/// Sums that wait for a Requantizer stay in the first-level cache.
constexpr size_t kWaitingPixels = 48;

LayerShape shape_of(const Convolution& c) {
  return {static_cast<size_t>(c.batches), c.window, static_cast<size_t>(c.input_channels),
          static_cast<size_t>(c.output_channels), c.depthwise};
}

/// How many int8 values it takes to add up to any of the weights.
size_t int8_parts(const Convolution& convolution) {
  const Decoding decoding = decoding_of(convolution.weight);
  if (decoding.offset == 128) return 1;
  int32_t least = 0;
  int32_t greatest = 0;
  for (const uint8_t byte : convolution.weights) {
    least = std::min(least, (byte ^ decoding.flip) - decoding.offset);
    greatest = std::max(greatest, (byte ^ decoding.flip) - decoding.offset);
  }
  return std::max({1, base::ceil_div(-least, -INT8_MIN), base::ceil_div(greatest, INT8_MAX)});
}

class FusedByteKernel final : public Kernel {
 public:
  FusedByteKernel(const Convolution& convolution, const FusedKernels& kernels, Workspace& workspace,
                  const MicroKernels& micro)
      : kernels_(kernels),
        parts_(kernels.bytes.values_per_lane == kLaneBytes ? int8_parts(convolution) : 1),
        lift_(parts_ > 1 && !convolution.depthwise ? decoding_of(convolution.weight).offset - 128
                                                   : 0),
        plan_(shape_of(convolution), decoding_of(convolution.input),
              convolution.depthwise ? parts_ : 1, kernels, workspace),
        weights_(plan_.packed_bytes()),
        biases_(plan_.channels()),
        lifts_(lift_ == 0 ? 0 : (plan_.steps() + 1) * kernels.lanes * kLaneBytes),
        layer_(plan_.layer()) {
    layer_.weights = weights_.data();
    layer_.biases = reinterpret_cast<const uint8_t*>(biases_.data());
    layer_.clamp = byte_clamp(convolution.epilogue);
    scaling_ = FloatScaling::of(convolution.epilogue, pack(convolution), plan_.channels());
    if (lift_ != 0)
      excess_ = plan_.scheduler().reserve<uint32_t>(plan_.most_block_pixels() * kernels.lanes);
    if (scaling_) {
      layer_.scales = scaling_->scales();
      return;
    }
    Epilogue folded = convolution.epilogue;
    for (size_t i = 0; folded.rescales.size() > 1 && folded.rescales.size() < plan_.channels(); ++i)
      folded.rescales.push_back(folded.rescales[i]);
    requantize_.emplace(folded, ScaleAxis::kColumn, micro);
    sums_ = plan_.scheduler().reserve<int32_t>(kWaitingPixels * kernels.panel_channels);
  }

  void run(const uint8_t* input, uint8_t* output) const override {
    plan_.run(input, [&](FusedPlan::Part part, uint8_t* scratch) {
      FusedBlock& block = part.block;
      if (lift_ != 0) block.excess = sum_excess(block, scratch);
      block.output_stride = plan_.channels();
      block.output = output + part.first_pixel * block.output_stride + block.first_channel;
      if (scaling_) return plan_.multiply(layer_, block);
      multiply_then_requantize(block, sums_.in(scratch));
    });
  }

 private:
  /// Fills the weights and biases, and returns the range of each channel's sums.
  std::vector<SumRange> pack(const Convolution& convolution) {
    const Decoding decoding = decoding_of(convolution.weight);
    const int64_t zero = decoding_of(convolution.input).offset;
    std::vector<SumRange> ranges(convolution.output_channels);
    std::vector<int16_t> filter;
    plan_.for_each_filter([&](size_t channel, size_t first, std::span<const int32_t> indices) {
      const uint8_t* const bytes = convolution.weights.data() + first;
      int64_t total = 0;
      int64_t positive = 0;
      filter.resize(indices.size());
      for (size_t i = 0; i < indices.size(); ++i) {
        const int32_t weight =
            indices[i] < 0 ? 0 : (bytes[indices[i]] ^ decoding.flip) - decoding.offset;
        total += weight;
        positive += std::max(weight, 0);
        filter[i] = static_cast<int16_t>(indices[i] < 0 ? 0 : weight + lift_);
      }
      place(filter, plan_.column(channel), weights_.data());
      if (lift_ != 0) place_lifts(channel, indices);

      const int64_t bias = convolution.biases[channel % ranges.size()];
      biases_.data()[channel] = static_cast<int32_t>(bias - plan_.staged_zero() * total);
      const int64_t least = bias - zero * total + 255 * (total - positive);
      const int64_t greatest = bias - zero * total + 255 * positive;
      if (least >= INT32_MIN && greatest <= INT32_MAX)
        ranges[channel % ranges.size()] = {static_cast<int32_t>(least),
                                           static_cast<int32_t>(greatest)};
    });
    return ranges;
  }

  /// Uses up `filter`.
  void place(std::span<int16_t> filter, FusedPlan::Column column, uint8_t* packed) const {
    const size_t per_lane = plan_.loops().values_per_lane;
    packed += column.offset;
    for (size_t step = 0, i = 0; step < plan_.steps(); ++step, packed += column.stride) {
      if (per_lane == kLaneBytes) {
        for (size_t k = 0; k < kLaneBytes; ++k) {
          const int16_t part = std::clamp<int16_t>(filter[i + k], INT8_MIN, INT8_MAX);
          filter[i + k] = static_cast<int16_t>(filter[i + k] - part);
          packed[k] = static_cast<uint8_t>(part);
        }
      } else {
        std::memcpy(packed, &filter[i], kLaneBytes);
      }
      i = i + per_lane == filter.size() ? 0 : i + per_lane;
    }
  }

  /// The first vector of channels stands for all: unless folded, they meet the same values.
  void place_lifts(size_t channel, std::span<const int32_t> indices) {
    if (channel >= kernels_.lanes) return;
    std::vector<int16_t> lifts;
    for (const int32_t index : indices) lifts.push_back(index < 0 ? 0 : lift_);
    place(lifts, {channel * kLaneBytes, kernels_.lanes * kLaneBytes}, lifts_.data());
  }

  const uint8_t* sum_excess(const FusedBlock& block, uint8_t* scratch) const {
    const size_t vector_bytes = kernels_.lanes * kLaneBytes;
    FusedLayer layer = plan_.layer();
    layer.weights = lifts_.data();
    layer.biases = lifts_.data() + layer.steps * vector_bytes;
    auto* const excess = reinterpret_cast<uint8_t*>(excess_.in(scratch));
    plan_.multiply(layer,
                   {block.staged, block.pixels, 0, kernels_.lanes, nullptr, excess, vector_bytes});
    return excess;
  }

  void multiply_then_requantize(const FusedBlock& block, int32_t* sums) const {
    const size_t panel = kernels_.panel_channels;
    FusedLayer layer = layer_;
    for (size_t channel = 0; channel < block.channels; channel += panel) {
      for (size_t pixel = 0; pixel < block.pixels; pixel += kWaitingPixels) {
        const Extent extent{std::min(kWaitingPixels, block.pixels - pixel),
                            std::min(panel, block.channels - channel)};
        const size_t first_channel = block.first_channel + channel;
        layer.pixel_offsets = layer_.pixel_offsets + pixel;
        plan_.multiply(layer,
                       {block.staged, extent.rows, first_channel, extent.columns,
                        block.excess ? block.excess + pixel * kernels_.lanes * kLaneBytes : nullptr,
                        reinterpret_cast<uint8_t*>(sums), panel * kLaneBytes});
        (*requantize_)({.extent = extent,
                        .sums = sums,
                        .sums_stride = panel,
                        .output = block.output + pixel * block.output_stride + channel,
                        .output_stride = block.output_stride,
                        .first_channel = first_channel});
      }
    }
  }

  const FusedKernels& kernels_;
  size_t parts_;
  int16_t lift_;  ///< added to each weight of a dense layer
  FusedPlan plan_;
  PackedArray<uint8_t> weights_;
  PackedArray<int32_t> biases_;
  PackedArray<uint8_t> lifts_;  ///< a panel of one vector, then its biases of zero
  FusedLayer layer_;
  std::optional<FloatScaling> scaling_;
  std::optional<Requantizer> requantize_;  ///< if there is no scaling
  ScratchArray<uint32_t> excess_;
  ScratchArray<int32_t> sums_;
};

}  // namespace

std::unique_ptr<Kernel> make_fused_kernel(const Convolution& convolution, Workspace& workspace,
                                          InstructionSet set) {
  if (convolution.depthwise && convolution.input_channels == 1) {
    // With one input channel, only the order of the weights tells it from a dense layer.
    const size_t taps = convolution.window.taps();
    std::vector<uint8_t> weights(convolution.weights.size());
    for (size_t i = 0; i < weights.size(); ++i)
      weights[i] = convolution.weights[i % taps * convolution.output_channels + i / taps];
    Convolution dense = convolution;
    dense.depthwise = false;
    dense.weights = weights;
    return make_fused_kernel(dense, workspace, set);
  }
  const FusedKernels* kernels = fused_kernels(set);
  if (!kernels || !FusedPlan::suits(shape_of(convolution))) return nullptr;
  return std::make_unique<FusedByteKernel>(convolution, *kernels, workspace, micro_kernels(set));
}

}  // namespace npuforge::kernels
