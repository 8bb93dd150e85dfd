// An NHWC depthwise convolution as a stencil whose lanes are channels.
//
// The output is cut into tiles, and a tile into slices of channels. The input under a slice is
// unpacked with its padding into a patch, [row][column][channel], in which each value is paired
// with the one a tap below it. A term of the stencil then covers two taps.
#include <array>
#include <numeric>

#include "kernels/drivers/drivers.h"
#include "kernels/drivers/requantizer.h"
#include "kernels/drivers/support.h"

namespace npuforge::kernels {
namespace {

constexpr size_t kSliceChannels = 32;
constexpr size_t kPositionValues = 2 * kSliceChannels;
/// For 3x3 taps, a patch and its sums about fill a first-level cache.
constexpr size_t kTileHeight = 7;
constexpr size_t kTileWidth = 14;
/// Beyond this many positions of a patch for each tap that is used, plain loops are as fast.
constexpr double kMostPositionsPerTap = 16;

struct Tiling {
  explicit Tiling(const Window& layer)
      : window(layer),
        rows(layer.rows.output, layer.rows.stride == 1 ? kTileHeight : kTileHeight / 2 + 1),
        columns(layer.columns.output, kTileWidth),
        tap_pairs(base::ceil_div<int64_t>(layer.rows.taps, 2)),
        row_step(std::gcd<int64_t, int64_t>(
            layer.rows.stride, tap_pairs > 1 ? 2 * int64_t{layer.rows.dilation} : 0)) {}

  /// The size of the patch under so many outputs.
  size_t patch_rows(size_t outputs) const {
    return ((outputs - 1) * window.rows.stride + 2 * (tap_pairs - 1) * window.rows.dilation) /
               row_step +
           1;
  }
  size_t patch_columns(size_t outputs) const { return reach(window.columns, outputs); }
  bool is_compact() const {
    const double positions =
        static_cast<double>(patch_rows(rows.part_size())) * patch_columns(columns.part_size());
    const double taps = static_cast<double>(window.taps()) * rows.part_size() * columns.part_size();
    return positions <= kMostPositionsPerTap * taps && positions * kPositionValues <= UINT32_MAX;
  }

  Window window;
  Partition rows;
  Partition columns;
  size_t tap_pairs;  ///< in a column of the window
  size_t row_step;   ///< input rows from one row of the patch to the next
};

class NhwcDepthwiseKernel final : public Kernel {
 public:
  NhwcDepthwiseKernel(const Convolution& convolution, const Tiling& tiling, Workspace& workspace,
                      const MicroKernels& micro)
      : micro_(micro),
        tiling_(tiling),
        decoding_(decoding_of(convolution.input)),
        batches_(convolution.batches),
        input_channels_(convolution.input_channels),
        channels_(convolution.output_channels),
        patch_stride_(tiling.patch_columns(tiling.columns.part_size()) * kPositionValues),
        offsets_(tiling.tap_pairs * tiling.window.columns.taps),
        weights_(2 * offsets_.size() * base::round_up(channels_, kLanes)),
        biases_(channels_),
        requantize_(convolution.epilogue, ScaleAxis::kColumn, micro),
        scheduler_(workspace, (3.0 * tiling.window.taps() + Requantizer::kWork) * batches_ *
                                  tiling.window.output_pixels() * channels_),
        patch_(scheduler_.reserve<int16_t>(tiling.patch_rows(tiling.rows.part_size()) *
                                           patch_stride_)),
        sums_(scheduler_.reserve<int32_t>(kTileHeight * kTileWidth * kSliceChannels)) {
    zero_bytes_.fill(zero_byte(decoding_));
    std::ranges::copy(convolution.biases, biases_.data());
    pack_terms(convolution);
  }

  void run(const uint8_t* input, uint8_t* output) const override {
    const Window& window = tiling_.window;
    const size_t slices = base::ceil_div(channels_, kSliceChannels);
    const size_t across = tiling_.columns.parts();
    const size_t down = tiling_.rows.parts();
    scheduler_.run(batches_ * down * across * slices, [&](size_t block, uint8_t* scratch) {
      const size_t first = block % slices * kSliceChannels;
      const size_t tile = block / slices;
      const size_t batch = tile / across / down;
      const Slice slice{tiling_.rows[tile / across % down],
                        tiling_.columns[tile % across],
                        {first, std::min(first + kSliceChannels, channels_)}};
      unpack(input + batch * window.input_pixels() * input_channels_, slice, patch_.in(scratch));
      compute(slice, scratch, output + batch * window.output_pixels() * channels_);
    });
  }

 private:
  struct Slice {
    Range rows;
    Range columns;
    Range channels;
  };

  void pack_terms(const Convolution& convolution) {
    const auto& [rows, columns] = tiling_.window;
    const uint8_t* weight = convolution.weights.data();
    for (size_t r = 0; r < static_cast<size_t>(rows.taps); ++r) {
      for (size_t c = 0; c < static_cast<size_t>(columns.taps); ++c) {
        const size_t term = r / 2 * columns.taps + c;
        offsets_[term] = (r - r % 2) * rows.dilation / tiling_.row_step * patch_stride_ +
                         c * columns.dilation * kPositionValues;
        for (size_t channel = 0; channel < channels_; ++channel) {
          const size_t lane = channel % kLanes;
          const size_t pair = (channel - lane) * offsets_.size() + term * kLanes + lane;
          weights_.data()[2 * pair + r % 2] =
              static_cast<int16_t>(convolution.weight.decode(*weight++));
        }
      }
    }
  }

  void unpack(const uint8_t* image, const Slice& slice, int16_t* patch) const {
    const WindowAxis& rows = tiling_.window.rows;
    const WindowAxis& columns = tiling_.window.columns;
    const int64_t left = columns.position(slice.columns.begin, 0);
    const size_t width = tiling_.patch_columns(slice.columns.size());
    const Range inside = indices_inside(left, 1, width, columns.input);
    const auto pixels_of = [&](int64_t row) -> ByteRows {
      if (!rows.contains(row)) return {zero_bytes_.data(), 0};
      return {image + (row * columns.input + left + inside.begin) * input_channels_,
              input_channels_};
    };
    int64_t row = rows.position(slice.rows.begin, 0);
    for (size_t count = tiling_.patch_rows(slice.rows.size()); count != 0; --count) {
      std::fill(patch, patch + inside.begin * kPositionValues, 0);
      if (!inside.empty()) {
        pair_up(pixels_of(row), pixels_of(row + rows.dilation), inside.size(), slice.channels,
                patch + inside.begin * kPositionValues);
      }
      std::fill(patch + inside.end * kPositionValues, patch + width * kPositionValues, 0);
      row += tiling_.row_step;
      patch += patch_stride_;
    }
  }

  /// A stride of 0 marks a row of padding.
  void pair_up(ByteRows upper, ByteRows lower, size_t pixels, Range channels,
               int16_t* pairs) const {
    if (channels_ == input_channels_) {
      if (upper.stride != 0) upper.data += channels.begin;
      if (lower.stride != 0) lower.data += channels.begin;
      micro_.interleave(upper, lower, {pixels, channels.size()}, decoding_, pairs, kPositionValues);
      return;
    }
    // With a depth multiplier, each input channel is repeated for the outputs that read it.
    std::array<size_t, kSliceChannels> sources{};
    for (size_t i = 0; i < channels.size(); ++i)
      sources[i] = (channels.begin + i) / (channels_ / input_channels_);
    std::array<std::array<uint8_t, kSliceChannels>, 2> repeated{zero_bytes_, zero_bytes_};
    for (size_t pixel = 0; pixel < pixels; ++pixel, pairs += kPositionValues) {
      for (size_t i = 0; i < channels.size(); ++i) {
        if (upper.stride != 0) repeated[0][i] = upper.data[pixel * upper.stride + sources[i]];
        if (lower.stride != 0) repeated[1][i] = lower.data[pixel * lower.stride + sources[i]];
      }
      micro_.interleave({repeated[0].data(), 0}, {repeated[1].data(), 0}, {1, channels.size()},
                        decoding_, pairs, 0);
    }
  }

  void compute(const Slice& slice, uint8_t* scratch, uint8_t* image) const {
    const auto& [rows, columns] = tiling_.window;
    const size_t width = slice.columns.size();
    Stencil stencil{.extent = {slice.rows.size(), width},
                    .terms = offsets_.size(),
                    .offsets = offsets_.data(),
                    .per_lane = true,
                    .source_stride = rows.stride / tiling_.row_step * patch_stride_,
                    .source_step = columns.stride * kPositionValues,
                    .sums_stride = width * kSliceChannels,
                    .sums_step = kSliceChannels};
    for (size_t i = 0; i < slice.channels.size(); i += kLanes) {
      stencil.weights = weights_.data() + 2 * (slice.channels.begin + i) * offsets_.size();
      stencil.biases = biases_.data() + slice.channels.begin + i;
      stencil.source = patch_.in(scratch) + 2 * i;
      stencil.sums = sums_.in(scratch) + i;
      micro_.stencil(stencil);
    }
    // Whole rows of the image follow each other, and so make one block.
    const size_t rows_at_once = tiling_.columns.parts() == 1 ? slice.rows.size() : 1;
    for (size_t y = 0; y < slice.rows.size(); y += rows_at_once) {
      const size_t pixel = (slice.rows.begin + y) * columns.output + slice.columns.begin;
      requantize_({.extent = {rows_at_once * width, slice.channels.size()},
                   .sums = sums_.in(scratch) + y * stencil.sums_stride,
                   .sums_stride = kSliceChannels,
                   .output = image + pixel * channels_ + slice.channels.begin,
                   .output_stride = channels_,
                   .first_channel = slice.channels.begin});
    }
  }

  const MicroKernels& micro_;
  Tiling tiling_;
  Decoding decoding_;
  size_t batches_;
  size_t input_channels_;
  size_t channels_;
  size_t patch_stride_;
  std::array<uint8_t, kSliceChannels> zero_bytes_{};
  std::vector<uint32_t> offsets_;
  PackedArray<int16_t> weights_;  ///< [group of channels][term][lane][2]
  PackedArray<int32_t> biases_;
  Requantizer requantize_;
  Scheduler scheduler_;
  ScratchArray<int16_t> patch_;
  ScratchArray<int32_t> sums_;
};

}  // namespace

std::unique_ptr<Kernel> make_depthwise_kernel(const Convolution& convolution, Workspace& workspace,
                                              const MicroKernels& micro) {
  const Tiling tiling(convolution.window);
  if (!tiling.is_compact()) return nullptr;
  return std::make_unique<NhwcDepthwiseKernel>(convolution, tiling, workspace, micro);
}

}  // namespace npuforge::kernels
