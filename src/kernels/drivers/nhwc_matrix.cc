// An NHWC convolution as a matrix product: a row for each output pixel, holding the values under
// its window, times a column of weights for each output channel.
#include "kernels/drivers/drivers.h"
#include "kernels/drivers/panels.h"
#include "kernels/drivers/requantizer.h"
#include "kernels/drivers/support.h"

namespace npuforge::kernels {
namespace {

/// Together they give 15 KiB of sums, half of a first-level cache.
constexpr size_t kBlockPixels = 10 * kTileRows;
constexpr size_t kBlockChannels = 4 * kPanelColumns;
/// Very deep blocks have fewer pixels, to stay in the second-level cache.
constexpr size_t kMostBlockValues = 128 << 10;
/// A layer this small can be one block, so that a run packs each borrowed weight once.
constexpr size_t kMostPixelsToBorrow = 256;

class NhwcMatrixKernel final : public Kernel {
 public:
  NhwcMatrixKernel(const Convolution& convolution, Workspace& workspace, const MicroKernels& micro)
      : micro_(micro),
        window_(convolution.window),
        decoding_(decoding_of(convolution.input)),
        input_channels_(convolution.input_channels),
        output_channels_(convolution.output_channels),
        depth_(window_.taps() * input_channels_),
        even_depth_(base::round_up(depth_, 2)),
        pixels_(convolution.batches * window_.output_pixels()),
        borrowed_(convolution.borrows_weights && pixels_ <= kMostPixelsToBorrow
                      ? convolution.weights.data()
                      : nullptr),
        weight_decoding_(decoding_of(convolution.weight)),
        scheduler_(workspace, (depth_ + Requantizer::kWork) * pixels_ * output_channels_),
        pixel_blocks_(pixels_,
                      std::min(borrowed_ ? pixels_ : kBlockPixels, kMostBlockValues / depth_),
                      kTileRows),
        channel_shares_(output_channels_,
                        scheduler_.share_size(output_channels_, pixel_blocks_.parts()),
                        kPanelColumns),
        weights_(borrowed_ ? 0 : base::round_up(output_channels_, kPanelColumns) * even_depth_),
        biases_(output_channels_),
        requantize_(convolution.epilogue, ScaleAxis::kColumn, micro),
        values_(scheduler_.reserve<int16_t>(std::min(pixels_, pixel_blocks_.part_size()) *
                                            even_depth_)),
        sums_(scheduler_.reserve<int32_t>(kBlockPixels * kBlockChannels)) {
    std::ranges::copy(convolution.biases, biases_.data());
    if (borrowed_) {
      staged_ = scheduler_.reserve<int16_t>(kPanelColumns * even_depth_);
      panels_ = scheduler_.reserve<int16_t>(kBlockChannels * even_depth_);
    } else {
      std::vector<int16_t> staged(kPanelColumns * even_depth_);
      pack(convolution.weights.data(), {0, output_channels_}, staged.data(), weights_.data());
    }
  }

  void run(const uint8_t* input, uint8_t* output) const override {
    const size_t shares = channel_shares_.parts();
    scheduler_.run(pixel_blocks_.parts() * shares, [&](size_t block, uint8_t* scratch) {
      const Range pixels = pixel_blocks_[block / shares];
      unpack(input, pixels, values_.in(scratch));
      const Range share = channel_shares_[block % shares];
      for (size_t first = share.begin; first < share.end; first += kBlockChannels)
        multiply(pixels, {first, std::min(first + kBlockChannels, share.end)}, scratch, output);
    });
  }

 private:
  /// `staged` has the size of a panel.
  void pack(const uint8_t* weights, Range channels, int16_t* staged, int16_t* panels) const {
    for (size_t row = 1; row <= kPanelColumns; ++row) staged[row * even_depth_ - 1] = 0;
    for (size_t first = channels.begin; first < channels.end; first += kPanelColumns) {
      const size_t columns = std::min(kPanelColumns, channels.end - first);
      micro_.widen({weights + first * depth_, depth_}, {columns, depth_}, weight_decoding_, staged,
                   even_depth_);
      transpose_to_panel({reinterpret_cast<uint8_t*>(staged), even_depth_ * sizeof *staged},
                         {columns, even_depth_ / 2}, 2 * sizeof *staged,
                         reinterpret_cast<uint8_t*>(panels));
      panels += kPanelColumns * even_depth_;
    }
  }

  /// The value that rounds an odd depth up stays arbitrary: its weight is 0.
  void unpack(const uint8_t* input, Range pixels, int16_t* values) const {
    if (is_pointwise(window_)) {
      const Extent extent =
          depth_ == even_depth_ ? Extent{1, pixels.size() * depth_} : Extent{pixels.size(), depth_};
      micro_.widen({input + pixels.begin * depth_, depth_}, extent, decoding_, values, even_depth_);
      return;
    }
    for_each_row_part(
        pixels, window_.columns.output, [&](size_t y, size_t x, size_t count, size_t done) {
          const size_t batch = y / window_.rows.output;
          const uint8_t* image = input + batch * window_.input_pixels() * input_channels_;
          for (int32_t tap = 0; tap < window_.rows.taps; ++tap) {
            const int64_t row = window_.rows.position(y % window_.rows.output, tap);
            const size_t length = window_.columns.taps * input_channels_;
            int16_t* to = values + done * even_depth_ + tap * length;
            if (window_.rows.contains(row)) {
              unpack_row(image + row * window_.columns.input * input_channels_, x, count, to);
            } else {
              clear({0, count}, length, to);
            }
          }
        });
  }

  /// Unpacks one row of taps for `count` windows from output column `x` on.
  void unpack_row(const uint8_t* row, size_t x, size_t count, int16_t* values) const {
    const WindowAxis& axis = window_.columns;
    // Adjacent taps are one run of bytes, for the windows that lie wholly inside.
    const Range whole = axis.dilation != 1 ? Range{}
                                           : indices_inside(axis.position(x, 0), axis.stride, count,
                                                            axis.input - axis.taps + 1);
    const auto widen = [&](Range windows, int32_t tap, size_t taps) {
      if (windows.empty()) return;
      micro_.widen({row + axis.position(x + windows.begin, tap) * input_channels_,
                    axis.stride * input_channels_},
                   {windows.size(), taps * input_channels_}, decoding_,
                   values + windows.begin * even_depth_ + tap * input_channels_, even_depth_);
    };
    widen(whole, 0, axis.taps);
    for (const Range edge : {Range{0, whole.begin}, Range{whole.end, count}}) {
      if (edge.empty()) continue;
      clear(edge, axis.taps * input_channels_, values);
      for (int32_t tap = 0; tap < axis.taps; ++tap) {
        const Range inside = indices_inside(axis.position(x + edge.begin, tap), axis.stride,
                                            edge.size(), axis.input);
        widen({edge.begin + inside.begin, edge.begin + inside.end}, tap, 1);
      }
    }
  }

  void clear(Range windows, size_t length, int16_t* values) const {
    for (size_t i = windows.begin; i < windows.end; ++i)
      std::fill_n(values + i * even_depth_, length, 0);
  }

  /// For one block of channels.
  void multiply(Range pixels, Range channels, uint8_t* scratch, uint8_t* output) const {
    if (borrowed_) pack(borrowed_, channels, staged_.in(scratch), panels_.in(scratch));
    const int16_t* panels =
        borrowed_ ? panels_.in(scratch) : weights_.data() + channels.begin * even_depth_;
    const size_t sums_stride = base::round_up(channels.size(), kLanes);
    for (size_t done = 0; done < pixels.size(); done += kBlockPixels) {
      const Extent extent{std::min(kBlockPixels, pixels.size() - done), channels.size()};
      micro_.multiply({.extent = extent,
                       .depth_pairs = even_depth_ / 2,
                       .left = values_.in(scratch) + done * even_depth_,
                       .left_stride = even_depth_,
                       .right = panels,
                       .column_biases = biases_.data() + channels.begin,
                       .sums = sums_.in(scratch),
                       .sums_stride = sums_stride});
      requantize_({.extent = extent,
                   .sums = sums_.in(scratch),
                   .sums_stride = sums_stride,
                   .output = output + (pixels.begin + done) * output_channels_ + channels.begin,
                   .output_stride = output_channels_,
                   .first_channel = channels.begin});
    }
  }

  const MicroKernels& micro_;
  Window window_;
  Decoding decoding_;
  size_t input_channels_;
  size_t output_channels_;
  size_t depth_;
  size_t even_depth_;
  size_t pixels_;            ///< of all batches
  const uint8_t* borrowed_;  ///< the weights, or null if `weights_` has them packed
  Decoding weight_decoding_;
  Scheduler scheduler_;
  Partition pixel_blocks_;
  Partition channel_shares_;
  PackedArray<int16_t> weights_;
  PackedArray<int32_t> biases_;
  Requantizer requantize_;
  ScratchArray<int16_t> values_;
  ScratchArray<int32_t> sums_;
  ScratchArray<int16_t> staged_;
  ScratchArray<int16_t> panels_;
};

}  // namespace

std::unique_ptr<Kernel> make_matrix_kernel(const Convolution& convolution, Workspace& workspace,
                                           const MicroKernels& micro) {
  return std::make_unique<NhwcMatrixKernel>(convolution, workspace, micro);
}

}  // namespace npuforge::kernels
