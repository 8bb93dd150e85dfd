// A planar convolution as a matrix product: a row of weights for each filter, times a column for
// each output pixel, holding the values under its window.
#include <cstring>

#include "kernels/drivers/drivers.h"
#include "kernels/drivers/requantizer.h"
#include "kernels/drivers/support.h"

namespace npuforge::kernels {
namespace {

/// The panels of a shallow block, and its sums, each take under half of a first-level cache.
constexpr size_t kBlockValues = 6144;
constexpr size_t kBlockSums = 3072;
/// Very deep blocks stay in the second-level cache.
constexpr size_t kMostBlockValues = 128 << 10;
/// Otherwise a block has enough pixels to pay for reading all the weights.
constexpr size_t kFewestBlockPixels = 5 * kPanelColumns;
constexpr size_t kMostBlockPixels = 16 * kPanelColumns;
/// Up to this many pixels beyond whole lanes are cheaper as dot products, as the 49th of 7x7 is.
constexpr size_t kMostLonePixels = 2;
/// How many times the listed weights the matrix may hold, filled up with zeros.
constexpr double kMostFill = 4;
/// With fewer, a stencil is faster: it unpacks a plane once, not once for every tap.
constexpr size_t kFewestListedPlanes = 5;

size_t block_pixels(size_t depth) {
  return std::min(std::clamp(kBlockValues / depth, kFewestBlockPixels, kMostBlockPixels),
                  kMostBlockValues / depth);
}

class PlanarMatrixKernel final : public Kernel {
 public:
  PlanarMatrixKernel(const PlanarConvolution& convolution, Range planes, Workspace& workspace,
                     const MicroKernels& micro)
      : micro_(micro),
        window_(convolution.window),
        decoding_(decoding_of(convolution.input)),
        planes_(planes),
        row_stride_(convolution.input_row_stride),
        plane_stride_(convolution.input_plane_stride),
        output_row_stride_(convolution.output_row_stride),
        in_place_(is_pointwise(window_) &&
                  has_no_gaps(window_.rows.input, window_.columns.input, row_stride_)),
        depth_(planes.size() * window_.taps()),
        even_depth_(base::round_up(depth_, 2)),
        scheduler_(workspace, (depth_ + Requantizer::kWork) * window_.output_pixels() *
                                  convolution.filters.size()),
        pixel_blocks_(window_.output_pixels(), block_pixels(depth_), kPanelColumns),
        filter_shares_(convolution.filters.size(),
                       scheduler_.share_size(convolution.filters.size(), pixel_blocks_.parts()),
                       kTileRows),
        block_stride_(pixel_blocks_.part_size()),
        filters_at_once_(kBlockSums / block_stride_ / kTileRows * kTileRows),
        weights_(convolution.filters.size() * even_depth_),
        requantize_(convolution.epilogue, ScaleAxis::kRow, micro),
        gathered_(scheduler_.reserve<uint8_t>(in_place_ ? 0 : depth_ * block_stride_)),
        panels_(scheduler_.reserve<int16_t>(even_depth_ * block_stride_)),
        lone_pixels_(scheduler_.reserve<int16_t>(kMostLonePixels * lone_stride())),
        sums_(scheduler_.reserve<int32_t>(kBlockSums)) {
    for (const PlanarFilter& filter : convolution.filters) pack(filter);
  }

  void run(const uint8_t* input, uint8_t* output) const override {
    const uint8_t* planes = input + planes_.begin * plane_stride_;
    const size_t shares = filter_shares_.parts();
    scheduler_.run(pixel_blocks_.parts() * shares, [&](size_t block, uint8_t* scratch) {
      const Range pixels = pixel_blocks_[block / shares];
      unpack(in_place_ ? ByteRows{planes + pixels.begin, plane_stride_}
                       : gather(planes, pixels, gathered_.in(scratch)),
             pixels.size(), scratch);
      const Range filters = filter_shares_[block % shares];
      for (size_t first = filters.begin; first < filters.end; first += filters_at_once_) {
        const Range some{first, std::min(first + filters_at_once_, filters.end)};
        multiply(some, pixels.size(), scratch);
        write(some, pixels, sums_.in(scratch), output);
      }
    });
  }

 private:
  size_t lone_stride() const { return even_depth_ + kSlack; }

  static size_t pixels_in_panels(size_t pixels) {
    return pixels % kLanes <= kMostLonePixels ? pixels - pixels % kLanes : pixels;
  }

  void pack(const PlanarFilter& filter) {
    int16_t* row = weights_.data() + biases_.size() * even_depth_;
    const size_t taps = window_.taps();
    if (filter.planes.size() == planes_.size()) {
      std::copy_n(filter.weights.begin(), depth_, row);
    } else {
      for (size_t i = 0; i < filter.planes.size(); ++i) {
        std::copy_n(&filter.weights[i * taps], taps,
                    row + (filter.planes[i] - planes_.begin) * taps);
      }
    }
    biases_.push_back(filter.bias);
    output_offsets_.push_back(filter.output_offset);
  }

  /// Copies the bytes under the windows of `pixels` to [plane][tap][pixel].
  ByteRows gather(const uint8_t* planes, Range pixels, uint8_t* bytes) const {
    const WindowAxis& rows = window_.rows;
    const WindowAxis& columns = window_.columns;
    std::memset(bytes, zero_byte(decoding_), depth_ * block_stride_);
    for_each_row_part(pixels, columns.output, [&](size_t y, size_t x, size_t count, size_t done) {
      for (int32_t r = 0; r < rows.taps; ++r) {
        const int64_t row = rows.position(y, r);
        if (!rows.contains(row)) continue;
        for (int32_t c = 0; c < columns.taps; ++c) {
          const Range inside =
              indices_inside(columns.position(x, c), columns.stride, count, columns.input);
          if (inside.empty()) continue;
          const size_t tap = int64_t{r} * columns.taps + c;
          gather_tap(planes + row * row_stride_ + columns.position(x + inside.begin, c),
                     inside.size(), bytes + tap * block_stride_ + done + inside.begin);
        }
      }
    });
    return {bytes, block_stride_};
  }

  void gather_tap(const uint8_t* from, size_t count, uint8_t* to) const {
    const size_t to_stride = window_.taps() * block_stride_;
    const size_t step = window_.columns.stride;
    if (step == 1) {
      copy_rows({from, plane_stride_}, {planes_.size(), count}, to, to_stride);
      return;
    }
    for (size_t plane = 0; plane < planes_.size(); ++plane) {
      const uint8_t* source = from + plane * plane_stride_;
      for (size_t i = 0; i < count; ++i) to[plane * to_stride + i] = source[i * step];
    }
  }

  /// `bytes` is [depth][pixel].
  void unpack(ByteRows bytes, size_t pixels, uint8_t* scratch) const {
    const size_t paneled = pixels_in_panels(pixels);
    for (size_t first = 0; first < paneled; first += kPanelColumns) {
      const size_t count = std::min(kPanelColumns, paneled - first);
      const uint8_t* from = bytes.data + first;
      int16_t* panel = panels_.in(scratch) + first * even_depth_;
      if (depth_ > 1) {
        micro_.interleave({from, 2 * bytes.stride}, {from + bytes.stride, 2 * bytes.stride},
                          {depth_ / 2, count}, decoding_, panel, 2 * kPanelColumns);
      }
      if (depth_ != even_depth_) {
        // The last row is paired with itself, under a weight of 0.
        const ByteRows last{from + (depth_ - 1) * bytes.stride, 0};
        micro_.interleave(last, last, {1, count}, decoding_, panel + (depth_ - 1) * kPanelColumns,
                          0);
      }
    }
    for (size_t pixel = paneled; pixel < pixels; ++pixel) {
      int16_t* column = lone_pixels_.in(scratch) + (pixel - paneled) * lone_stride();
      micro_.widen({bytes.data + pixel, bytes.stride}, {depth_, 1}, decoding_, column, 1);
      std::fill(column + depth_, column + lone_stride(), 0);
    }
  }

  void multiply(Range filters, size_t pixels, uint8_t* scratch) const {
    const size_t paneled = pixels_in_panels(pixels);
    MatrixProduct product{.extent = {filters.size(), paneled},
                          .depth_pairs = even_depth_ / 2,
                          .left = weights_.data() + filters.begin * even_depth_,
                          .left_stride = even_depth_,
                          .right = panels_.in(scratch),
                          .row_biases = &biases_[filters.begin],
                          .sums = sums_.in(scratch),
                          .sums_stride = block_stride_};
    micro_.multiply(product);
    for (size_t pixel = paneled; pixel < pixels; ++pixel) {
      product.right = lone_pixels_.in(scratch) + (pixel - paneled) * lone_stride();
      product.sums = sums_.in(scratch) + pixel;
      micro_.dot(product);
    }
  }

  void write(Range filters, Range pixels, const int32_t* sums, uint8_t* output) const {
    const size_t width = window_.columns.output;
    // Rows without gaps between them are one long row.
    for_each_row_part(pixels, output_row_stride_ == width ? pixels.end : width,
                      [&](size_t y, size_t x, size_t count, size_t done) {
                        requantize_({.extent = {filters.size(), count},
                                     .sums = sums + done,
                                     .sums_stride = block_stride_,
                                     .output = output + y * output_row_stride_ + x,
                                     .output_offsets = &output_offsets_[filters.begin],
                                     .first_channel = filters.begin});
                      });
  }

  const MicroKernels& micro_;
  Window window_;
  Decoding decoding_;
  Range planes_;
  size_t row_stride_;
  size_t plane_stride_;
  size_t output_row_stride_;
  bool in_place_;  ///< the input is [depth][pixel] as it stands
  size_t depth_;
  size_t even_depth_;
  Scheduler scheduler_;
  Partition pixel_blocks_;
  Partition filter_shares_;
  size_t block_stride_;
  size_t filters_at_once_;
  PackedArray<int16_t> weights_;
  std::vector<int32_t> biases_;
  std::vector<size_t> output_offsets_;
  Requantizer requantize_;
  ScratchArray<uint8_t> gathered_;
  ScratchArray<int16_t> panels_;
  ScratchArray<int16_t> lone_pixels_;
  ScratchArray<int32_t> sums_;
};

}  // namespace

std::unique_ptr<Kernel> make_matrix_kernel(const PlanarConvolution& convolution,
                                           Workspace& workspace, const MicroKernels& micro) {
  Range planes{SIZE_MAX, 0};
  size_t listed = 0;
  for (const PlanarFilter& filter : convolution.filters) {
    if (filter.planes.empty()) continue;
    planes.begin = std::min<size_t>(planes.begin, filter.planes.front());
    planes.end = std::max(planes.end, filter.planes.back() + size_t{1});
    listed += filter.planes.size();
  }
  if (listed == 0) return nullptr;
  const double entries = static_cast<double>(convolution.filters.size()) * planes.size();
  if (listed < kFewestListedPlanes || entries > kMostFill * listed) return nullptr;
  return std::make_unique<PlanarMatrixKernel>(convolution, planes, workspace, micro);
}

}  // namespace npuforge::kernels
