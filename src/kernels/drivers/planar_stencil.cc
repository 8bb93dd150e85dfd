// A planar convolution whose filters read few planes, as a stencil whose lanes are pixels.
//
// The output is cut into bands of rows, and the filters into batches. The part of each listed
// plane under a band is copied with its padding into a patch. All patches of a batch are unpacked
// as one flat array, so that small planes fill the vectors too, and in such a way that consecutive
// pairs belong to consecutive outputs: with a column stride of 2 the values as they stand, with 1
// each value paired with the next. A term then covers two adjacent taps; zero taps have none.
#include <cstring>

#include "kernels/drivers/drivers.h"
#include "kernels/drivers/requantizer.h"
#include "kernels/drivers/support.h"

namespace npuforge::kernels {
namespace {

/// With their pairs and sums, so many positions take about two thirds of a first-level cache.
constexpr size_t kBlockPositions = 2400;
/// Patches may exceed a block only while they are at most this many times the planes they show.
constexpr double kMostPadding = 8;

/// The window without its last rows of taps, if those are zero in every filter.
Window used_window(const PlanarConvolution& convolution) {
  Window used = convolution.window;
  used.rows.taps = 1;
  const size_t taps = convolution.window.taps();
  for (const PlanarFilter& filter : convolution.filters) {
    for (size_t first = 0; first < filter.weights.size(); first += taps) {
      for (size_t tap = used.taps(); tap < taps; ++tap) {
        if (filter.weights[first + tap] != 0) used.rows.taps = tap / used.columns.taps + 1;
      }
    }
  }
  return used;
}

Partition bands_of(const Window& window, size_t most_planes) {
  const size_t rows = kBlockPositions / most_planes / reach(window.columns, window.columns.output);
  const size_t first_rows = reach(window.rows, 1);
  // A band at least as high as its window copies no row more than twice.
  const size_t more_rows = std::max(rows, 2 * first_rows - 1) - first_rows;
  return {static_cast<size_t>(window.rows.output), 1 + more_rows / window.rows.stride};
}

class PlanarStencilKernel final : public Kernel {
 public:
  PlanarStencilKernel(const PlanarConvolution& convolution, const Window& window,
                      size_t most_planes, Workspace& workspace, const MicroKernels& micro)
      : micro_(micro),
        window_(window),
        decoding_(decoding_of(convolution.input)),
        row_stride_(convolution.input_row_stride),
        output_row_stride_(convolution.output_row_stride),
        width_(window.columns.output),
        values_per_position_(window.columns.stride == 1 ? 2 : 1),
        bands_(bands_of(window, most_planes)),
        patch_stride_(reach(window.columns, width_)),
        patch_size_(reach(window.rows, bands_.part_size()) * patch_stride_),
        batches_(convolution.filters.size(), kBlockPositions / (most_planes * patch_size_)),
        sums_stride_(base::round_up(bands_.part_size() * width_, kLanes)),
        requantize_(convolution.epilogue, ScaleAxis::kRow, micro),
        scheduler_(workspace, (3.0 * most_planes * window.taps() + Requantizer::kWork) *
                                  window.output_pixels() * convolution.filters.size()),
        patches_(scheduler_.reserve<uint8_t>(batches_.part_size() * most_planes * patch_size_)),
        values_(scheduler_.reserve<int16_t>(batches_.part_size() * most_planes * patch_size_ *
                                            values_per_position_)),
        sums_(scheduler_.reserve<int32_t>(batches_.part_size() * sums_stride_)) {
    for (const PlanarFilter& filter : convolution.filters) pack(convolution, filter);
  }

  void run(const uint8_t* input, uint8_t* output) const override {
    scheduler_.run(batches_.parts() * bands_.parts(), [&](size_t block, uint8_t* scratch) {
      const Range filters = batches_[block / bands_.parts()];
      const Range band = bands_[block % bands_.parts()];
      unpack(input, {starts_[filters.begin].plane, starts_[filters.end].plane}, band, scratch);
      sum(filters, band, scratch);
      write(filters, band, sums_.in(scratch), output);
    });
  }

 private:
  /// Where a filter's entries begin in `plane_offsets_` and `term_offsets_`.
  struct Start {
    size_t plane = 0;
    size_t term = 0;
  };

  void pack(const PlanarConvolution& convolution, const PlanarFilter& filter) {
    const auto& [rows, columns] = window_;
    for (size_t i = 0; i < filter.planes.size(); ++i) {
      plane_offsets_.push_back(filter.planes[i] * convolution.input_plane_stride);
      for (int64_t r = 0; r < rows.taps; ++r) {
        const int16_t* weights = &filter.weights[i * convolution.window.taps() + r * columns.taps];
        for (int64_t c = 0; c < columns.taps; ++c) {
          if (weights[c] == 0) continue;
          const size_t position =
              i * patch_size_ + r * rows.dilation * patch_stride_ + c * columns.dilation;
          term_offsets_.push_back(position * values_per_position_);
          weights_.push_back(weights[c]);
          const bool has_neighbour = columns.dilation == 1 && c + 1 < columns.taps;
          weights_.push_back(has_neighbour ? weights[++c] : int16_t{0});
        }
      }
    }
    starts_.push_back({plane_offsets_.size(), term_offsets_.size()});
    biases_.push_back(filter.bias);
    output_offsets_.push_back(filter.output_offset);
  }

  void unpack(const uint8_t* input, Range planes, Range band, uint8_t* scratch) const {
    const int64_t top = window_.rows.position(band.begin, 0);
    const int64_t left = window_.columns.position(0, 0);
    const Range rows = indices_inside(top, 1, reach(window_.rows, band.size()), window_.rows.input);
    const Range columns = indices_inside(left, 1, patch_stride_, window_.columns.input);
    uint8_t* patches = patches_.in(scratch);
    const Extent all{1, planes.size() * patch_size_};
    std::memset(patches, zero_byte(decoding_), all.columns);
    if (!rows.empty() && !columns.empty()) {
      const uint8_t* from = input + (top + rows.begin) * row_stride_ + (left + columns.begin);
      uint8_t* to = patches + rows.begin * patch_stride_ + columns.begin;
      for (size_t i = 0; i < planes.size(); ++i) {
        copy_rows({from + plane_offsets_[planes.begin + i], row_stride_},
                  {rows.size(), columns.size()}, to + i * patch_size_, patch_stride_);
      }
    }
    if (values_per_position_ == 2) {
      micro_.interleave({patches, 0}, {patches + 1, 0}, all, decoding_, values_.in(scratch), 0);
    } else {
      micro_.widen({patches, 0}, all, decoding_, values_.in(scratch), 0);
    }
  }

  /// Leaves the rows of each filter's sums without gaps. The lanes past a row's end land in the
  /// next row, or the next filter, before that is written.
  void sum(Range filters, Range band, uint8_t* scratch) const {
    Stencil stencil{.extent = {band.size(), base::ceil_div(width_, kLanes)},
                    .per_lane = false,
                    .source_stride = window_.rows.stride * patch_stride_ * values_per_position_,
                    .source_step = 2 * kLanes,
                    .sums_stride = width_,
                    .sums_step = kLanes};
    for (size_t filter = filters.begin; filter < filters.end; ++filter) {
      const Start& start = starts_[filter];
      const size_t patch = start.plane - starts_[filters.begin].plane;
      stencil.terms = starts_[filter + 1].term - start.term;
      stencil.offsets = term_offsets_.data() + start.term;
      stencil.weights = weights_.data() + 2 * start.term;
      stencil.biases = &biases_[filter];
      stencil.source = values_.in(scratch) + patch * patch_size_ * values_per_position_;
      stencil.sums = sums_.in(scratch) + (filter - filters.begin) * sums_stride_;
      micro_.stencil(stencil);
    }
  }

  void write(Range filters, Range band, const int32_t* sums, uint8_t* output) const {
    const size_t rows_at_once = output_row_stride_ == width_ ? band.size() : 1;
    for (size_t y = 0; y < band.size(); y += rows_at_once) {
      requantize_({.extent = {filters.size(), rows_at_once * width_},
                   .sums = sums + y * width_,
                   .sums_stride = sums_stride_,
                   .output = output + (band.begin + y) * output_row_stride_,
                   .output_offsets = &output_offsets_[filters.begin],
                   .first_channel = filters.begin});
    }
  }

  const MicroKernels& micro_;
  Window window_;
  Decoding decoding_;
  size_t row_stride_;
  size_t output_row_stride_;
  size_t width_;
  size_t values_per_position_;
  Partition bands_;
  size_t patch_stride_;
  size_t patch_size_;
  Partition batches_;
  size_t sums_stride_;
  std::vector<Start> starts_{Start{}};  ///< one more than there are filters
  std::vector<size_t> plane_offsets_;
  std::vector<uint32_t> term_offsets_;
  std::vector<int16_t> weights_;  ///< a pair for each term
  std::vector<int32_t> biases_;
  std::vector<size_t> output_offsets_;
  Requantizer requantize_;
  Scheduler scheduler_;
  ScratchArray<uint8_t> patches_;
  ScratchArray<int16_t> values_;
  ScratchArray<int32_t> sums_;
};

}  // namespace

std::unique_ptr<Kernel> make_stencil_kernel(const PlanarConvolution& convolution,
                                            Workspace& workspace, const MicroKernels& micro) {
  if (convolution.window.columns.stride > 2) return nullptr;
  size_t most_planes = 1;
  for (const PlanarFilter& filter : convolution.filters) {
    most_planes = std::max(most_planes, filter.planes.size());
  }
  const Window window = used_window(convolution);
  const double patch =
      static_cast<double>(reach(window.rows, bands_of(window, most_planes).part_size())) *
      reach(window.columns, window.columns.output);
  const double positions = patch * most_planes;
  const bool is_compact =
      positions <= kBlockPositions || patch <= kMostPadding * window.input_pixels();
  if (!is_compact || 2 * positions > UINT32_MAX) return nullptr;
  return std::make_unique<PlanarStencilKernel>(convolution, window, most_planes, workspace, micro);
}

}  // namespace npuforge::kernels
