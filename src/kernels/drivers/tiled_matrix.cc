// A channel-tiled convolution as a matrix product: a row for each output pixel, holding the values
// under its window as [tile][tap][lane], times one panel of weights for each slab.
#include "kernels/drivers/tiled_drivers.h"

namespace npuforge::kernels {
namespace {

constexpr int32_t kNoBiases[kPanelColumns] = {};

template <typename Weight>
class TiledMatrixKernel final : public TiledKernel<Weight> {
  using Sum = SumOf<Weight>;
  static constexpr bool kFloat = std::is_same_v<Weight, float>;
  /// Slabs that one call of the micro-kernel sums.
  static constexpr size_t kSlabs = kFloat ? FloatProduct::kMostPanels : 1;
  static constexpr size_t kRowGranule = kFloat ? FloatProduct::kRowGranule : kTileRows;
  /// Few enough sums to leave the first-level cache to the panel and the rows.
  static constexpr size_t kBlockPixels = kFloat ? 132 : 96;
  /// Deep blocks have fewer pixels, to stay in the second-level cache.
  static constexpr size_t kMostBlockBytes = (kFloat ? 400 : 192) << 10;

 public:
  TiledMatrixKernel(const TiledConvolution<Weight>& convolution, Workspace& workspace,
                    Threading threading, InstructionSet set)
      : micro_(micro_kernels(set)),
        floats_(float_kernels(set)),
        convolution_(flattened(convolution)),
        lanes_(filter().tile_channels),
        pixel_bytes_(lanes_ * kElementBytes<Weight>),
        tile_depth_(filter().taps() * lanes_),
        stride_(row_stride(filter().tiles() * tile_depth_)),
        scheduler_(workspace, threading == Threading::kSerial
                                  ? 0
                                  : static_cast<double>(stride_ + kSinkWork) *
                                        window().output_pixels() * filter().output_channels),
        blocks_(window().output_pixels(),
                std::min(kBlockPixels, kMostBlockBytes / (stride_ * sizeof(Weight))), kRowGranule),
        shares_(filter().slabs(), scheduler_.share_size(filter().slabs(), blocks_.parts()), kSlabs),
        values_(scheduler_.reserve<Weight>(blocks_.part_size() * stride_)),
        sums_(scheduler_.reserve<Sum>(blocks_.part_size() * kSlabs * kSlabChannels)) {}

  void run(const uint8_t* image, const TiledWeights<Weight>& weights,
           const SlabSink<Sum>& sink) const override {
    scheduler_.run(blocks_.parts() * shares_.parts(), [&](size_t block, uint8_t* scratch) {
      const Range pixels = blocks_[block / shares_.parts()];
      const Range slabs = shares_[block % shares_.parts()];
      unpack(image, pixels, values_.in(scratch));
      for (size_t slab = slabs.begin; slab < slabs.end; slab += kSlabs) {
        multiply(weights, slab, pixels.size(), scratch);
        for (size_t i = 0; i < kSlabs && slab + i < slabs.end; ++i)
          sink.take(slab + i, pixels, sums_.in(scratch) + i * pixels.size() * kSlabChannels);
      }
    });
  }

 private:
  const TiledFilter& filter() const { return convolution_.filter; }
  const Window& window() const { return convolution_.window; }

  /// A pointwise convolution of rows without gaps is one of a single long row.
  static TiledConvolution<Weight> flattened(TiledConvolution<Weight> convolution) {
    Window& window = convolution.window;
    const size_t row_bytes =
        window.columns.input * convolution.filter.tile_channels * kElementBytes<Weight>;
    if (is_pointwise(window) && convolution.row_pitch == row_bytes) {
      const auto pixels = static_cast<int32_t>(window.input_pixels());
      window = {.columns = {.input = pixels, .output = pixels}};
    }
    return convolution;
  }

  /// Rows a multiple of 1 KiB apart would compete for a few sets of the cache.
  static size_t row_stride(size_t depth) {
    const size_t even = base::round_up(depth, 2);
    return even * sizeof(Weight) % 1024 == 0 ? even + 64 / sizeof(Weight) : even;
  }

  void unpack(const uint8_t* image, Range pixels, Weight* values) const {
    const WindowAxis& rows = window().rows;
    const size_t row_depth = filter().columns * lanes_;
    for_each_row_part(
        pixels, window().columns.output, [&](size_t y, size_t x, size_t count, size_t done) {
          const Range whole = whole_windows(x, count);
          for (size_t tile = 0; tile < filter().tiles(); ++tile) {
            const Weight* padding = &convolution_.padding[tile * lanes_];
            for (int32_t tap = 0; tap < rows.taps; ++tap) {
              Weight* to = values + done * stride_ + tile * tile_depth_ + tap * row_depth;
              const int64_t row = rows.position(y, tap);
              if (rows.contains(row)) {
                unpack_row(image + tile * convolution_.tile_pitch + row * convolution_.row_pitch, x,
                           count, whole, padding, to);
              } else {
                for (size_t column = 0; column < filter().columns; ++column)
                  pad({0, count}, padding, to + column * lanes_);
              }
            }
          }
        });
    if constexpr (kFloat) clear_unused_lanes(pixels.size(), values);
  }

  /// Of `count` windows from output column `x` on, those whose taps are one run of bytes.
  Range whole_windows(size_t x, size_t count) const {
    const WindowAxis& axis = window().columns;
    if (axis.dilation != 1) return {};
    return indices_inside(axis.position(x, 0), axis.stride, count, axis.input - axis.taps + 1);
  }

  void unpack_row(const uint8_t* row, size_t x, size_t count, Range whole, const Weight* padding,
                  Weight* values) const {
    const WindowAxis& axis = window().columns;
    const auto widen = [&](Range windows, int32_t tap, size_t taps) {
      if (windows.empty()) return;
      const ByteRows from{row + axis.position(x + windows.begin, tap) * pixel_bytes_,
                          axis.stride * pixel_bytes_};
      const Extent extent{windows.size(), taps * lanes_};
      Weight* to = values + windows.begin * stride_ + tap * lanes_;
      if constexpr (kFloat) {
        widener_of(convolution_.filter, floats_)(from, extent, to, stride_);
      } else {
        micro_.widen(from, extent, kSignedBytes, to, stride_);
      }
    };
    widen(whole, 0, axis.taps);
    for (const Range edge : {Range{0, whole.begin}, Range{whole.end, count}}) {
      if (edge.empty()) continue;
      for (int32_t tap = 0; tap < axis.taps; ++tap) {
        const Range inside = indices_inside(axis.position(x + edge.begin, tap), axis.stride,
                                            edge.size(), axis.input);
        pad({edge.begin, edge.begin + inside.begin}, padding, values + tap * lanes_);
        widen({edge.begin + inside.begin, edge.begin + inside.end}, tap, 1);
        pad({edge.begin + inside.end, edge.end}, padding, values + tap * lanes_);
      }
    }
  }

  void pad(Range windows, const Weight* padding, Weight* values) const {
    constexpr size_t kUsualLanes = 16 / kElementBytes<Weight>;
    for (size_t i = windows.begin; i < windows.end; ++i) {
      // A length that the compiler knows is one or two moves instead of a call.
      if (lanes_ == kUsualLanes) {
        std::memcpy(values + i * stride_, padding, kUsualLanes * sizeof(Weight));
      } else {
        std::copy_n(padding, lanes_, values + i * stride_);
      }
    }
  }

  /// Their weights are zero, but that does not silence an infinity or a NaN.
  void clear_unused_lanes(size_t pixels, Weight* values) const {
    const size_t used = filter().input_channels % lanes_;
    if (used == 0 || filter().taps() == 1) return;
    Weight* last_tile = values + (filter().tiles() - 1) * tile_depth_;
    for (size_t pixel = 0; pixel < pixels; ++pixel) {
      for (size_t tap = 0; tap < filter().taps(); ++tap)
        std::fill_n(last_tile + pixel * stride_ + tap * lanes_ + used, lanes_ - used, 0);
    }
  }

  void multiply(const TiledWeights<Weight>& weights, size_t slab, size_t pixels,
                uint8_t* scratch) const {
    const Extent extent{
        pixels, std::min(kSlabs * kSlabChannels, filter().output_channels - slab * kSlabChannels)};
    if constexpr (kFloat) {
      floats_.multiply({.extent = extent,
                        .depth = weights.depth(),
                        .left = values_.in(scratch),
                        .left_stride = stride_,
                        .right = weights.slab(slab),
                        .bfloat = filter().bfloat,
                        .sums = sums_.in(scratch)});
    } else {
      micro_.multiply({.extent = extent,
                       .depth_pairs = weights.depth() / 2,
                       .left = values_.in(scratch),
                       .left_stride = stride_,
                       .right = weights.slab(slab),
                       .column_biases = kNoBiases,
                       .sums = sums_.in(scratch),
                       .sums_stride = kSlabChannels});
    }
  }

  const MicroKernels& micro_;
  const FloatKernels& floats_;
  TiledConvolution<Weight> convolution_;
  size_t lanes_;
  size_t pixel_bytes_;
  size_t tile_depth_;
  size_t stride_;  ///< between the rows of `values_`
  Scheduler scheduler_;
  Partition blocks_;
  Partition shares_;
  ScratchArray<Weight> values_;
  ScratchArray<Sum> sums_;
};

}  // namespace

template <typename Weight>
std::unique_ptr<TiledKernel<Weight>> make_tiled_matrix_kernel(
    const TiledConvolution<Weight>& convolution, Workspace& workspace, Threading threading,
    InstructionSet set) {
  return std::make_unique<TiledMatrixKernel<Weight>>(convolution, workspace, threading, set);
}

template std::unique_ptr<TiledKernel<int16_t>> make_tiled_matrix_kernel(
    const TiledConvolution<int16_t>&, Workspace&, Threading, InstructionSet);
template std::unique_ptr<TiledKernel<float>> make_tiled_matrix_kernel(
    const TiledConvolution<float>&, Workspace&, Threading, InstructionSet);

}  // namespace npuforge::kernels
