#include "kernels/tiled_convolution.h"

#include "kernels/drivers/tiled_drivers.h"
#include "numeric/float16.h"

namespace npuforge::kernels {
namespace {

/// How many neighbouring products a micro-kernel adds in one step.
template <typename Weight>
constexpr size_t kPairing = std::is_same_v<Weight, float> ? 1 : 2;

template <typename Weight>
size_t depth_of(const TiledFilter& filter) {
  if (filter.depthwise) return filter.rows * base::round_up(filter.columns, kPairing<Weight>);
  // With one tap, the unused channels of the last tile come last and can be left off.
  return base::round_up(filter.taps() == 1 ? filter.input_channels
                                           : filter.tiles() * filter.taps() * filter.tile_channels,
                        kPairing<Weight>);
}

template <typename Weight>
Weight value_at(const TiledConvolution<Weight>& convolution, const uint8_t* image, int64_t y,
                int64_t x, size_t channel) {
  if (!convolution.window.rows.contains(y) || !convolution.window.columns.contains(x))
    return convolution.padding[channel];
  const size_t lanes = convolution.filter.tile_channels;
  const uint8_t* at = image + channel / lanes * convolution.tile_pitch + y * convolution.row_pitch +
                      (x * lanes + channel % lanes) * kElementBytes<Weight>;
  if constexpr (std::is_same_v<Weight, float>) {
    const auto bits = base::load<uint16_t>(at);
    return convolution.filter.bfloat ? numeric::from_bfloat16(bits) : numeric::from_float16(bits);
  } else {
    return base::load<int8_t>(at);
  }
}

}  // namespace

decltype(FloatKernels::widen_halves) widener_of(const TiledFilter& filter,
                                                const FloatKernels& floats) {
  if (!filter.bfloat) return floats.widen_halves;
  return [](ByteRows from, Extent extent, float* values, size_t stride) {
    for (size_t row = 0; row < extent.rows; ++row) {
      for (size_t i = 0; i < extent.columns; ++i)
        values[row * stride + i] =
            numeric::from_bfloat16(base::load<uint16_t>(from.data + row * from.stride + 2 * i));
    }
  };
}

const FloatKernels& float_kernels(InstructionSet set) {
  micro_kernels(set);  // refuses a set that does not run
#ifdef __x86_64__
  if (set == InstructionSet::kAvx512Vnni) return kAvx512FloatKernels;
  if (includes_avx2(set)) return kAvx2FloatKernels;
#endif
  return kPortableFloatKernels;
}

template <typename Weight>
std::vector<SumOf<Weight>> convolve_tiled(const TiledConvolution<Weight>& convolution,
                                          std::span<const Weight> weights, const uint8_t* image) {
  using Wide = std::conditional_t<std::is_same_v<Weight, float>, float, int64_t>;
  const TiledFilter& filter = convolution.filter;
  const Window& window = convolution.window;
  std::vector<SumOf<Weight>> sums;
  for (int64_t pixel = 0; pixel < window.output_pixels(); ++pixel) {
    const Weight* weight = weights.data();
    for (size_t output = 0; output < filter.output_channels; ++output) {
      const Range inputs =
          filter.depthwise ? Range{output, output + 1} : Range{0, filter.input_channels};
      Wide sum = 0;
      for (size_t tap = 0; tap < filter.taps(); ++tap) {
        const int64_t y = window.rows.position(pixel / window.columns.output, tap / filter.columns);
        const int64_t x =
            window.columns.position(pixel % window.columns.output, tap % filter.columns);
        for (size_t input = inputs.begin; input < inputs.end; ++input, ++weight) {
          if (input < filter.input_channels)
            sum += *weight * value_at(convolution, image, y, x, input);
        }
      }
      sums.push_back(static_cast<SumOf<Weight>>(sum));
    }
  }
  return sums;
}

template <typename Weight>
TiledWeights<Weight>::TiledWeights(const TiledFilter& filter)
    : filter_(filter), depth_(depth_of<Weight>(filter)), packed_(bytes() / sizeof(Packed)) {}

template <typename Weight>
void TiledWeights<Weight>::set(size_t output_channel, size_t tap, size_t first,
                               std::span<const Packed> weights) {
  constexpr size_t kPair = kPairing<Weight>;
  if (filter_.depthwise) {
    // [group of kLanes channels][term][lane][pair]
    const size_t step = tap / filter_.columns * (depth_ / filter_.rows) + tap % filter_.columns;
    Packed* term = packed_.data() + step / kPair * kPair * kLanes + step % kPair;
    for (size_t i = 0, channel = first; i < weights.size(); ++i, ++channel)
      term[channel / kLanes * kLanes * depth_ + channel % kLanes * kPair] = weights[i];
    return;
  }
  // [slab][step / pair][output channel][pair], where steps run over [tile][tap][lane]
  const size_t lanes = filter_.tile_channels;
  const size_t within = output_channel % kSlabChannels;
  Packed* column = packed_.data() + (output_channel - within) * depth_ + within * kPair;
  if (filter_.taps() == 1) {
    const size_t count = weights.size();
#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i)
      column[(first + i) / kPair * kPair * kSlabChannels + (first + i) % kPair] = weights[i];
    return;
  }
  size_t lane = first % lanes;
  size_t step = (first / lanes * filter_.taps() + tap) * lanes + lane;
  for (const Packed weight : weights) {
    column[step / kPair * kPair * kSlabChannels + step % kPair] = weight;
    ++step;
    if (++lane == lanes) {
      lane = 0;
      step += (filter_.taps() - 1) * lanes;
    }
  }
}

template <typename Weight>
std::unique_ptr<TiledKernel<Weight>> make_tiled_kernel(const TiledConvolution<Weight>& convolution,
                                                       Workspace& workspace, Threading threading,
                                                       InstructionSet set) {
  return convolution.filter.depthwise
             ? make_tiled_depthwise_kernel(convolution, workspace, threading, set)
             : make_tiled_matrix_kernel(convolution, workspace, threading, set);
}

template class TiledWeights<int16_t>;
template class TiledWeights<float>;
template std::vector<int32_t> convolve_tiled(const TiledConvolution<int16_t>&,
                                             std::span<const int16_t>, const uint8_t*);
template std::vector<float> convolve_tiled(const TiledConvolution<float>&, std::span<const float>,
                                           const uint8_t*);
template std::unique_ptr<TiledKernel<int16_t>> make_tiled_kernel(const TiledConvolution<int16_t>&,
                                                                 Workspace&, Threading,
                                                                 InstructionSet);
template std::unique_ptr<TiledKernel<float>> make_tiled_kernel(const TiledConvolution<float>&,
                                                               Workspace&, Threading,
                                                               InstructionSet);

}  // namespace npuforge::kernels
