// A channel-tiled depthwise convolution as a stencil over a *band*: the padded input rows under
// some output rows of one slab. The band holds floats, or for int8 pairs of horizontally
// neighbouring taps, as [row][position][kSlabChannels].
#include <array>

#include "kernels/drivers/tiled_drivers.h"

namespace npuforge::kernels {
namespace {

constexpr size_t kTileBytes = 16;
/// 64 bytes each. A smaller band would fit the first-level cache, but repeat too many rows.
constexpr size_t kBandPositions = 1024;
constexpr size_t kBlockPixels = 128;

constexpr int32_t kNoBiases[kSlabChannels] = {};

template <typename Weight>
class TiledDepthwiseKernel final : public TiledKernel<Weight> {
  using Sum = SumOf<Weight>;
  static constexpr bool kFloat = std::is_same_v<Weight, float>;
  static constexpr size_t kPair = kFloat ? 1 : 2;
  static constexpr size_t kPositionValues = kSlabChannels * kPair;

 public:
  TiledDepthwiseKernel(const TiledConvolution<Weight>& convolution, Workspace& workspace,
                       Threading threading, InstructionSet set)
      : micro_(micro_kernels(set)),
        floats_(float_kernels(set)),
        convolution_(convolution),
        rows_(convolution.window.rows),
        columns_(convolution.window.columns),
        spacing_(!kFloat && columns_.stride % 2 == 0 ? 2 : 1),
        row_terms_(base::ceil_div<size_t>(columns_.taps, kPair)),
        positions_(((columns_.output - 1) * columns_.stride +
                    (row_terms_ - 1) * kPair * columns_.dilation) /
                       spacing_ +
                   1),
        padded_width_((positions_ - 1) * spacing_ + 1 + (kPair - 1) * columns_.dilation),
        block_rows_(std::max<size_t>(kBlockPixels / columns_.output, 1)),
        scheduler_(workspace, threading == Threading::kSerial
                                  ? 0
                                  : (4.0 * filter().taps() + kSinkWork) *
                                        convolution.window.output_pixels() *
                                        filter().output_channels),
        bands_(rows_.output,
               std::max<size_t>(kBandPositions / (positions_ * std::max(rows_.stride, 1)), 1)),
        band_(scheduler_.reserve<Weight>(reach(rows_, bands_.part_size()) * positions_ *
                                         kPositionValues)),
        padded_row_(scheduler_.reserve<uint8_t>(padded_width_ * kTileBytes)),
        sums_(scheduler_.reserve<Sum>(block_rows_ * columns_.output * kSlabChannels)),
        widened_(scheduler_.reserve<float>(kFloat ? filter().taps() * kSlabChannels : 0)) {
    for (int32_t row = 0; row < rows_.taps; ++row) {
      for (size_t term = 0; term < row_terms_; ++term) {
        offsets_.push_back(
            (row * rows_.dilation * positions_ + term * kPair * columns_.dilation / spacing_) *
            kPositionValues);
      }
    }
  }

  void run(const uint8_t* image, const TiledWeights<Weight>& weights,
           const SlabSink<Sum>& sink) const override {
    scheduler_.run(filter().slabs() * bands_.parts(), [&](size_t block, uint8_t* scratch) {
      const size_t slab = block / bands_.parts();
      const Range band = bands_[block % bands_.parts()];
      unpack(image, slab, band, scratch);
      const Weight* slab_weights = nullptr;
      if constexpr (kFloat) {
        widener_of(filter(), floats_)({reinterpret_cast<const uint8_t*>(weights.slab(slab)), 0},
                                      {1, weights.depth() * kSlabChannels}, widened_.in(scratch),
                                      0);
        slab_weights = widened_.in(scratch);
      } else {
        slab_weights = weights.slab(slab);
      }
      for (size_t y = band.begin; y < band.end; y += block_rows_) {
        const size_t end = std::min(y + block_rows_, band.end);
        sum_rows(slab_weights, slab, {y - band.begin, end - band.begin}, scratch);
        clear_unused_lanes(slab, (end - y) * columns_.output, sums_.in(scratch));
        sink.take(slab, {y * columns_.output, end * columns_.output}, sums_.in(scratch));
      }
    });
  }

 private:
  const TiledFilter& filter() const { return convolution_.filter; }

  void unpack(const uint8_t* image, size_t slab, Range band, uint8_t* scratch) const {
    constexpr size_t kSlabTiles = kElementBytes<Weight>;
    const size_t end = std::min((slab + 1) * kSlabTiles, filter().tiles());
    const Range inside = indices_inside(-columns_.pad_before, 1, padded_width_, columns_.input);
    for (size_t tile = slab * kSlabTiles; tile < end; ++tile) {
      const Weight* padding = &convolution_.padding[tile * filter().tile_channels];
      for (size_t i = 0; i < reach(rows_, band.size()); ++i) {
        const int64_t y = rows_.position(band.begin, 0) + static_cast<int64_t>(i);
        const Range copied = rows_.contains(y) ? inside : Range{};
        const uint8_t* from = image + tile * convolution_.tile_pitch;
        if (!copied.empty())
          from += y * convolution_.row_pitch + (copied.begin - columns_.pad_before) * kTileBytes;
        Weight* to = band_.in(scratch) + i * positions_ * kPositionValues;
        unpack_row(from, copied, padding, to + tile % kSlabTiles * kLanes, scratch);
      }
    }
  }

  /// `from` has the pixels `copied` of the padded row.
  void unpack_row(const uint8_t* from, Range copied, const Weight* padding, Weight* to,
                  uint8_t* scratch) const {
    const std::array<Range, 2> edges{Range{0, copied.begin}, Range{copied.end, padded_width_}};
    if constexpr (kFloat) {
      widener_of(convolution_.filter, floats_)({from, kTileBytes}, {copied.size(), kLanes},
                                               to + copied.begin * kPositionValues,
                                               kPositionValues);
      for (const Range edge : edges) {
        for (size_t x = edge.begin; x < edge.end; ++x)
          std::memcpy(to + x * kPositionValues, padding, kLanes * sizeof(float));
      }
    } else {
      uint8_t* row = padded_row_.in(scratch);
      uint8_t pad[kTileBytes];
      for (size_t lane = 0; lane < kTileBytes; ++lane) pad[lane] = padding[lane];
      std::memcpy(row + copied.begin * kTileBytes, from, copied.size() * kTileBytes);
      for (const Range edge : edges) {
        for (size_t x = edge.begin; x < edge.end; ++x)
          std::memcpy(row + x * kTileBytes, pad, kTileBytes);
      }
      const size_t step = spacing_ * kTileBytes;
      micro_.interleave({row, step}, {row + columns_.dilation * kTileBytes, step},
                        {positions_, kTileBytes}, kSignedBytes, to, kPositionValues);
    }
  }

  /// `rows` count from the band's first output row.
  void sum_rows(const Weight* weights, size_t slab, Range rows, uint8_t* scratch) const {
    const size_t row_stride = rows_.stride * positions_ * kPositionValues;
    const size_t step = columns_.stride / spacing_ * kPositionValues;
    const size_t width = columns_.output;
    const bool twins = !kFloat && micro_.twin_stencil;
    for (size_t lane = 0; lane < kSlabChannels; lane += twins ? kSlabChannels : kLanes) {
      if (slab * kSlabChannels + lane >= filter().input_channels) break;
      const Weight* source = band_.in(scratch) + rows.begin * row_stride + lane * kPair;
      const Weight* lane_weights = weights + lane * offsets_.size() * kPair;
      Sum* sums = sums_.in(scratch) + lane;
      if constexpr (kFloat) {
        for (size_t row = 0; row < rows.size(); ++row) {
          floats_.stencil({width, offsets_.size(), offsets_.data(), lane_weights,
                           source + row * row_stride, step, sums + row * width * kSlabChannels,
                           kSlabChannels});
        }
      } else {
        (twins ? micro_.twin_stencil : micro_.stencil)({.extent = {rows.size(), width},
                                                        .terms = offsets_.size(),
                                                        .offsets = offsets_.data(),
                                                        .per_lane = true,
                                                        .weights = lane_weights,
                                                        .biases = kNoBiases,
                                                        .source = source,
                                                        .source_stride = row_stride,
                                                        .source_step = step,
                                                        .sums = sums,
                                                        .sums_stride = width * kSlabChannels,
                                                        .sums_step = kSlabChannels});
      }
    }
  }

  /// Output channels that have no input channel sum to zero.
  void clear_unused_lanes(size_t slab, size_t pixels, Sum* sums) const {
    const size_t first = slab * kSlabChannels;
    const size_t begin = std::max(first, filter().input_channels);
    const size_t end = std::min(first + kSlabChannels, filter().output_channels);
    for (size_t pixel = 0; begin < end && pixel < pixels; ++pixel)
      std::fill_n(sums + pixel * kSlabChannels + begin - first, end - begin, 0);
  }

  const MicroKernels& micro_;
  const FloatKernels& floats_;
  TiledConvolution<Weight> convolution_;
  WindowAxis rows_;
  WindowAxis columns_;
  size_t spacing_;  ///< pixels between positions; with an even stride no pair starts on an odd one
  size_t row_terms_;
  size_t positions_;  ///< in a row of the band
  size_t padded_width_;
  size_t block_rows_;
  Scheduler scheduler_;
  Partition bands_;
  ScratchArray<Weight> band_;
  ScratchArray<uint8_t> padded_row_;
  ScratchArray<Sum> sums_;
  ScratchArray<float> widened_;  ///< one slab's weights
  std::vector<uint32_t> offsets_;
};

}  // namespace

template <typename Weight>
std::unique_ptr<TiledKernel<Weight>> make_tiled_depthwise_kernel(
    const TiledConvolution<Weight>& convolution, Workspace& workspace, Threading threading,
    InstructionSet set) {
  return std::make_unique<TiledDepthwiseKernel<Weight>>(convolution, workspace, threading, set);
}

template std::unique_ptr<TiledKernel<int16_t>> make_tiled_depthwise_kernel(
    const TiledConvolution<int16_t>&, Workspace&, Threading, InstructionSet);
template std::unique_ptr<TiledKernel<float>> make_tiled_depthwise_kernel(
    const TiledConvolution<float>&, Workspace&, Threading, InstructionSet);

}  // namespace npuforge::kernels
