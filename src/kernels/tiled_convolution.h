// Convolution of channel-tiled images (NC1HWC2, and NHWC as the case of one tile), in int8 with
// int32 sums or in float16 with float32 sums.
//
// There is no epilogue. The bare sums go to the caller's sink, a *slab* of 16 output channels at a
// time and in blocks small enough to be still in the first-level cache.
#pragma once

#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "kernels/drivers/support.h"
#include "kernels/micro/float_kernels.h"

namespace npuforge::kernels {

constexpr size_t kSlabChannels = kPanelColumns;

/// A set that this processor does not run is an Error.
const FloatKernels& float_kernels(InstructionSet set);

/// `Weight` is int16_t for images of int8, and float for images of float16. Integer sums wrap.
template <typename Weight>
using SumOf = std::conditional_t<std::is_same_v<Weight, float>, float, int32_t>;
/// Floats stay the bits of their float16 or bfloat16.
template <typename Weight>
using PackedOf = std::conditional_t<std::is_same_v<Weight, float>, uint16_t, int16_t>;
template <typename Weight>
constexpr size_t kElementBytes = std::is_same_v<Weight, float> ? 2 : 1;

/// All that decides how weights are packed.
struct TiledFilter {
  bool depthwise = false;  ///< needs tiles of 16 bytes
  size_t rows = 1;
  size_t columns = 1;
  size_t input_channels = 1;  ///< the rest of the last tile is read, but counts for nothing
  size_t output_channels = 1;
  size_t tile_channels = 1;
  bool bfloat = false;  ///< floats are bfloat16, not float16

  size_t taps() const { return rows * columns; }
  size_t tiles() const { return base::ceil_div(input_channels, tile_channels); }
  size_t slabs() const { return base::ceil_div(output_channels, kSlabChannels); }
  auto operator<=>(const TiledFilter&) const = default;
};

/// Widens the filter's kind of 16-bit float.
decltype(FloatKernels::widen_halves) widener_of(const TiledFilter& filter,
                                                const FloatKernels& floats);

template <typename Weight>
struct TiledConvolution {
  TiledFilter filter;
  Window window;
  size_t row_pitch = 0;   ///< bytes
  size_t tile_pitch = 0;  ///< bytes
  /// The value outside the image, for each channel of every tile.
  std::vector<Weight> padding;
};

/// The plain twin. `weights` are [output channel][tap][input channel], or [channel][tap] if
/// depthwise; the result is [pixel][output channel].
template <typename Weight>
std::vector<SumOf<Weight>> convolve_tiled(const TiledConvolution<Weight>& convolution,
                                          std::span<const Weight> weights, const uint8_t* image);

/// Packed weights, zero at first. They may be shared by kernels and set again between runs.
template <typename Weight>
class TiledWeights {
 public:
  using Packed = PackedOf<Weight>;

  explicit TiledWeights(const TiledFilter& filter);

  /// Sets one tap of an output channel for the input channels from `first` on. A depthwise filter
  /// ignores `output_channel`.
  void set(size_t output_channel, size_t tap, size_t first, std::span<const Packed> weights);

  /// The number of products in a sum, as packed.
  size_t depth() const { return depth_; }
  size_t bytes() const { return filter_.slabs() * kSlabChannels * depth_ * sizeof(Packed); }
  const Packed* slab(size_t index) const { return packed_.data() + index * kSlabChannels * depth_; }

 private:
  TiledFilter filter_;
  size_t depth_;
  PackedArray<Packed> packed_;
};

template <typename Sum>
class SlabSink {
 public:
  /// `sums` are [pixel][kSlabChannels], arbitrary past the last output channel, and the sink's to
  /// change. Calls come from several threads; those for one pixel come with rising slabs if the
  /// kernel is serial.
  virtual void take(size_t slab, Range pixels, Sum* sums) const = 0;

 protected:
  ~SlabSink() = default;
};

template <typename Weight>
class TiledKernel {
 public:
  virtual ~TiledKernel() = default;
  virtual void run(const uint8_t* image, const TiledWeights<Weight>& weights,
                   const SlabSink<SumOf<Weight>>& sink) const = 0;
};

enum class Threading { kSerial, kParallel };

/// Float sums differ from the plain twin's by their order alone. A depthwise kernel lays out the
/// padding in scratch memory, so its caller has to bound how far the windows reach.
template <typename Weight>
std::unique_ptr<TiledKernel<Weight>> make_tiled_kernel(const TiledConvolution<Weight>& convolution,
                                                       Workspace& workspace, Threading threading,
                                                       InstructionSet set);

}  // namespace npuforge::kernels
