#include "kernels/drivers/fused_plan.h"

#include <bit>
#include <numeric>
#include <utility>

namespace npuforge::kernels {
namespace {

/// Half of a first-level cache.
constexpr size_t kBlockBytes = 16 << 10;
/// Whole tiles of either height.
constexpr size_t kPixelGranule = 24;
/// A dense block reads all weights, so it needs enough pixels to repay fetching them.
constexpr size_t kLeastDensePixels = 9 * kPixelGranule;
constexpr size_t kMostBlockPixels = 32 * kPixelGranule;
/// What is staged for a dense block stays in the second-level cache.
constexpr size_t kMostBlockBytes = 256 << 10;
/// Beyond this many staged positions for each tap that is used, other kernels are as fast.
constexpr double kMostPositionsPerTap = 16;
/// Of one window, and of all in a block. They keep the offsets in a block within 32 bits.
constexpr double kMostWindowValues = 1 << 20;
constexpr double kMostBlockValues = 1 << 24;
/// One product of vectors, in the Scheduler's multiply-adds, and a rescale in such products.
constexpr double kWorkPerProduct = 16;
constexpr double kProductsPerRescale = 4;

bool is_unpadded(const WindowAxis& axis) {
  return axis.pad_before == 0 && std::cmp_less_equal(reach(axis, axis.output), axis.input);
}

/// A pointwise layer is one long row.
LayerShape flattened(LayerShape shape) {
  const size_t pixels = shape.batches * shape.window.output_pixels();
  if (!is_pointwise(shape.window) || pixels > INT32_MAX) return shape;
  shape.batches = 1;
  shape.window = {.columns = {static_cast<int32_t>(pixels), static_cast<int32_t>(pixels)}};
  return shape;
}

double work_of(const LayerShape& shape, size_t lanes, size_t values_per_lane) {
  const double depth = 1.0 * shape.window.taps() * (shape.depthwise ? 2 : shape.input_channels);
  return kWorkPerProduct * (depth / values_per_lane + kProductsPerRescale) * shape.batches *
         shape.window.output_pixels() * shape.output_channels / lanes;
}

}  // namespace

std::optional<LayerShape> LayerShape::of(const GeneralConvolution& c) {
  if (!is_pointwise({c.axes[0], {}})) return std::nullopt;
  return LayerShape{.batches = static_cast<size_t>(c.batches) * c.axes[0].input,
                    .window = {c.axes[1], c.axes[2]},
                    .input_channels = static_cast<size_t>(c.input_channels),
                    .output_channels = static_cast<size_t>(c.output_channels),
                    .depthwise = c.form == GeneralConvolution::Form::kDepthwise,
                    .value_bytes = size_of(c.input_type)};
}

bool FusedPlan::suits(const LayerShape& shape) {
  if (shape.depthwise && shape.input_channels != shape.output_channels) return false;
  const auto& [rows, columns] = shape.window;
  const double strides = 1.0 * rows.stride * columns.stride;
  const double window = 1.0 * reach(rows, 1) * reach(columns, 1);
  const double staged_per_pixel = 1.0 * reach(rows, 1) * columns.stride;
  return std::max(strides, staged_per_pixel) <= kMostPositionsPerTap * shape.window.taps() &&
         std::max(strides, window) * shape.input_channels <= kMostWindowValues &&
         reach(columns, 1) <= kMostPositionsPerTap * columns.taps;
}

FusedPlan::FusedPlan(const LayerShape& shape, Decoding decoding, size_t passes,
                     const FusedKernels& kernels, Workspace& workspace)
    : shape_(flattened(shape)),
      kernels_(kernels),
      loops_(shape.value_bytes == 1   ? kernels.bytes
             : shape.value_bytes == 2 ? kernels.words
                                      : kernels.floats),
      decoding_{static_cast<uint8_t>(decoding.flip ^ (loops_.signed_bytes ? 0x80 : 0)),
                decoding.offset},
      fold_(choose_fold()),
      tap_groups_(base::ceil_div<size_t>(shape_.window.rows.taps, loops_.values_per_lane)),
      pixel_bytes_(shape.input_channels * kLaneBytes /
                   (shape.depthwise ? 1 : loops_.values_per_lane)),
      scheduler_(workspace, work_of(shape, kernels.lanes, loops_.values_per_lane)) {
  const auto& [rows, columns] = shape_.window;
  const bool stored_as_staged =
      loops_.values_per_lane * shape.value_bytes == kLaneBytes && decoding_.flip == 0;
  in_place_ = stored_as_staged && !shape.depthwise && is_unpadded(rows) && is_unpadded(columns) &&
              (is_float_dense() || is_pointwise(shape_.window)) && pixel_bytes_ % kLaneBytes == 0;
  cut_blocks();

  const size_t width = reach(columns, columns_.part_size());
  row_bytes_ = in_place_ ? columns.input * pixel_bytes_ : base::round_up(width * pixel_bytes_, 64);
  const size_t row_pitch = (interleaves() ? tap_groups_ : rows.stride) * row_bytes_;
  for (size_t y = 0; y < rows_.part_size(); ++y) {
    for (size_t x = 0; x < columns_.part_size(); x += fold_)
      pixel_offsets_.push_back(y * row_pitch + x * columns.stride * pixel_bytes_);
  }
  list_steps(passes);
  if (in_place_) return;
  const size_t staged_rows =
      interleaves() ? rows_.part_size() * tap_groups_ : reach(rows, rows_.part_size());
  staged_ = scheduler_.reserve<uint8_t>(staged_rows * row_bytes_ + kStagingSlack);
  if (interleaves())
    zero_row_.assign(width * shape.input_channels * shape.value_bytes, zero_byte(decoding));
}

size_t FusedPlan::choose_fold() const {
  const WindowAxis& columns = shape_.window.columns;
  const size_t fold = kernels_.lanes / std::gcd(kernels_.lanes, shape_.output_channels);
  const size_t folded = fold * shape_.output_channels;
  // A dense pixel multiplies its neighbours' values by zero, which is not zero for every float.
  const bool floats = shape_.value_bytes == sizeof(float);
  const bool pays = shape_.depthwise ? columns.stride == 1 && folded <= kernels_.panel_channels
                                     : !floats && columns.dilation == 1 && folded == kernels_.lanes;
  return pays && columns.output % fold == 0 ? fold : 1;
}

void FusedPlan::cut_blocks() {
  const auto& [rows, columns] = shape_.window;
  const size_t width = columns.output;
  const size_t image = shape_.window.output_pixels();
  const size_t staged_per_pixel =
      (interleaves() ? tap_groups_ : rows.stride) * columns.stride * pixel_bytes_;
  const size_t least = shape_.depthwise ? 2 * kPixelGranule : kLeastDensePixels;
  size_t pixels = std::clamp(kBlockBytes / staged_per_pixel, least, kMostBlockPixels);
  const double window_values = 1.0 * reach(rows, 2) * reach(columns, 2) * shape_.input_channels;
  // Products of floats take their steps in slices, and lose little if the input is further away.
  const size_t most_bytes = kMostBlockBytes * (!is_float_dense() ? 1 : in_place_ ? 16 : 2);
  pixels = std::min({pixels, most_bytes / staged_per_pixel,
                     static_cast<size_t>(kMostBlockValues / window_values)});
  pixels = std::max<size_t>(pixels, 1);

  // Threads share out whichever is larger, the weights or the input, and all read the other.
  const size_t threads = scheduler_.threads();
  const bool by_channels = !shape_.depthwise && channels() > 2 * shape_.batches * image;
  // With nothing to stage, more shares cost nothing, and let one thread help another.
  const size_t shares = !by_channels ? 1 : is_float_dense() && in_place_ ? channels() : threads;
  shares_ = Partition(channels(), base::ceil_div(channels(), shares), kernels_.panel_channels);
  const size_t even = by_channels || shape_.batches >= threads ? 1 : threads;
  const auto evened = [&](size_t total, size_t largest) {
    return base::ceil_div(total, base::round_up(base::ceil_div(total, largest), even));
  };
  if (rows.output > 1 && width <= 2 * pixels) {
    rows_ = Partition(rows.output, evened(rows.output, base::ceil_div(pixels, width)));
    columns_ = Partition(width, width);
    return;
  }
  const size_t part = evened(width, pixels);
  rows_ = Partition(rows.output, 1);
  columns_ = Partition(width, part, fold_ * (part >= kPixelGranule ? kPixelGranule : 1));
  if (columns_.parts() == 1) columns_ = Partition(width, width);
}

Extent FusedPlan::runs() const {
  const WindowAxis& columns = shape_.window.columns;
  if (columns.dilation != 1) return {static_cast<size_t>(columns.taps), shape_.input_channels};
  return {1, reach(columns, fold_) * shape_.input_channels};
}

void FusedPlan::list_steps(size_t passes) {
  const auto& [rows, columns] = shape_.window;
  const size_t row_step = (interleaves() ? 1 : rows.dilation) * row_bytes_;
  const size_t run_count = shape_.depthwise ? columns.taps : runs().rows;
  const size_t run_steps =
      shape_.depthwise ? 1 : base::ceil_div(runs().columns, loops_.values_per_lane);
  const size_t row_count = shape_.depthwise ? tap_groups_ : rows.taps;
  for (size_t i = 0; i < passes * row_count * run_count; ++i) {
    const size_t start =
        i / run_count % row_count * row_step + i % run_count * columns.dilation * pixel_bytes_;
    for (size_t step = 0; step < run_steps; ++step)
      step_offsets_.push_back(start + step * kLaneBytes);
  }
}

std::vector<int32_t> FusedPlan::weight_indices(size_t folded_pixel) const {
  const size_t height = shape_.window.rows.taps;
  const size_t width = shape_.window.columns.taps;
  const size_t channels = shape_.input_channels;
  const size_t per_lane = loops_.values_per_lane;
  std::vector<int32_t> indices;
  if (shape_.depthwise) {
    for (size_t i = 0; i < tap_groups_ * width * per_lane; ++i) {
      const size_t row = i / per_lane / width * per_lane + i % per_lane;
      indices.push_back(row < height ? (row * width + i / per_lane % width) * channels : -1);
    }
    return indices;
  }
  const auto [run_count, run_values] = runs();
  const size_t run_weights = width * channels / run_count;
  const size_t skipped = folded_pixel * shape_.window.columns.stride * channels;
  for (size_t run = 0; run < height * run_count; ++run) {
    for (size_t i = 0; i < base::round_up(run_values, per_lane); ++i) {
      const bool meets = i >= skipped && i - skipped < run_weights;
      indices.push_back(meets ? run * run_weights + i - skipped : -1);
    }
  }
  return indices;
}

void FusedPlan::for_each_filter(
    const std::function<void(size_t, size_t, std::span<const int32_t>)>& body) const {
  const size_t spacing = shape_.depthwise ? 1 : shape_.window.taps() * shape_.input_channels;
  for (size_t pixel = 0; pixel < fold_; ++pixel) {
    const std::vector<int32_t> indices = weight_indices(pixel);
    for (size_t channel = 0; channel < shape_.output_channels; ++channel)
      body(pixel * shape_.output_channels + channel, channel * spacing, indices);
  }
}

FusedPlan::Column FusedPlan::column(size_t channel) const {
  const size_t first = channel - channel % kernels_.panel_channels;
  const size_t width =
      std::min(kernels_.panel_channels, base::round_up(channels() - first, kernels_.lanes));
  return {(first * steps() + channel - first) * kLaneBytes, width * kLaneBytes};
}

size_t FusedPlan::packed_bytes() const {
  return base::round_up(channels(), kernels_.lanes) * steps() * kLaneBytes;
}

FusedLayer FusedPlan::layer() const {
  return {.steps = steps(),
          .step_offsets = step_offsets_.data(),
          .pixel_offsets = pixel_offsets_.data()};
}

FusedPlan::Part FusedPlan::stage(const uint8_t* input, size_t index, uint8_t* scratch) const {
  const Window& window = shape_.window;
  // Most layers have one part along most of these, and a division costs as much as a small tile.
  const auto take = [&index](const Partition& partition) {
    if (partition.parts() == 1) return partition[0];
    return partition[std::exchange(index, index / partition.parts()) % partition.parts()];
  };
  const Range columns = take(columns_);
  const Range rows = take(rows_);
  const size_t batch = shape_.batches == 1 ? 0 : index % shape_.batches;
  const Range share = shares_[shape_.batches == 1 ? index : index / shape_.batches];

  const uint8_t* image =
      input + batch * window.input_pixels() * shape_.input_channels * shape_.value_bytes;
  const uint8_t* staged = staged_.in(scratch);
  if (in_place_) {
    staged = image + rows.begin * window.rows.stride * row_bytes_ +
             columns.begin * window.columns.stride * pixel_bytes_;
  } else {
    stage_rows(image, rows, columns, staged_.in(scratch));
  }
  const size_t first_row = batch * window.rows.output + rows.begin;
  const int fold_bits = std::countr_zero(fold_);
  return {(first_row * window.columns.output + columns.begin) >> fold_bits,
          {staged, rows.size() * columns.size() >> fold_bits, share.begin, share.size()}};
}

void FusedPlan::stage_rows(const uint8_t* image, Range rows, Range columns, uint8_t* staged) const {
  const WindowAxis& down = shape_.window.rows;
  const WindowAxis& across = shape_.window.columns;
  const size_t channels = shape_.input_channels;
  const size_t stored_pixel = channels * shape_.value_bytes;
  const int64_t left = across.position(columns.begin, 0);
  const size_t width = reach(across, columns.size());
  const Range inside = indices_inside(left, 1, width, across.input);
  const auto source = [&](int64_t row) {
    if (!down.contains(row) || inside.empty()) return zero_row_.data();
    return image + (row * across.input + left + inside.begin) * stored_pixel;
  };
  const uint32_t lane_of_ones = loops_.values_per_lane == 2 ? 0x00010001 : 0x01010101;
  StagedRow row{.before = inside.begin * channels,
                .count = inside.size() * channels,
                .after = (width - inside.end) * channels,
                .flip = decoding_.flip,
                .padding = static_cast<uint8_t>(staged_zero()) * lane_of_ones,
                .staged = staged};
  if (!interleaves()) {
    const int64_t top = down.position(rows.begin, 0);
    for (size_t y = 0, end = reach(down, rows.size()); y < end; ++y, row.staged += row_bytes_) {
      row.sources[0] = source(top + y);
      if (down.contains(top + y)) {
        loops_.copy(row);
      } else {
        loops_.copy({.before = width * channels, .padding = row.padding, .staged = row.staged});
      }
    }
    return;
  }
  const auto per_lane = static_cast<int32_t>(loops_.values_per_lane);
  for (size_t y = rows.begin; y < rows.end; ++y) {
    for (int32_t tap = 0; tap < down.taps; tap += per_lane, row.staged += row_bytes_) {
      // Past the last tap, any row will do: its weights are zero.
      for (int32_t i = 0; i < per_lane; ++i)
        row.sources[i] = source(down.position(y, std::min(tap + i, down.taps - 1)));
      loops_.interleave(row);
    }
  }
}

}  // namespace npuforge::kernels
