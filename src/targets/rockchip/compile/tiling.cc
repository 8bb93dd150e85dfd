#include "targets/rockchip/compile/tiling.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "targets/rockchip/compile/cbuf.h"
#include "targets/rockchip/compile/slicing.h"
#include "targets/rockchip/compile/weights.h"

namespace npuforge::rockchip::compile {
namespace {

/// Half of what the DPU's fields hold: a board corrupts rows that come near their end.
constexpr int32_t kMostSide = 4096;
constexpr int32_t kMostChannels = 8192;
/// The outputs that the PPU keeps open, shared by the rows whose windows overlap. It is NVDLA's
/// number, and explains why the vendor halves rows of 20 for a window of 5.
constexpr int32_t kPoolingAtoms = 128;

/// At most `count` parts that are as equal as multiples of `step` can be.
std::vector<Span> deal(int32_t size, int32_t count, int32_t step) {
  const int32_t steps = base::ceil_div(size, step);
  count = std::min(count, steps);
  std::vector<Span> parts;
  for (int32_t first = 0; first < size; first = parts.back().end()) {
    const int32_t share = steps / count + (std::ssize(parts) < steps % count ? 1 : 0);
    parts.push_back({first, std::min(share * step, size - first)});
  }
  return parts;
}

std::vector<Span> cut(int32_t size, int32_t most, int32_t step) {
  if (most >= size) return {{0, size}};
  return deal(size, base::ceil_div(base::ceil_div(size, step), std::max(most / step, 1)), step);
}

int32_t pixel_step(const Work& work) { return std::holds_alternative<Upsampling>(work) ? 2 : 1; }

int32_t row_step(const Work& work, const TilingOptions& options) {
  return std::max(pixel_step(work), options.row_multiple);
}

/// By rows, each core loads all weights; by kernels, all features.
std::vector<Work> share_out(const Work& work, const TilingOptions& options) {
  const int32_t cores = options.cores;
  if (cores == 1) return {work};
  const Cube& output = output_of(work);
  const auto* convolution = std::get_if<Convolution>(&work);
  const bool is_heavy = convolution && !convolution->depthwise &&
                        Filter::of(*convolution).bytes() > convolution->input.bytes();
  const bool has_groups = output.channels > (cores - 1) * channel_step(work);
  Span Region::*axis = &Region::rows;
  if (has_groups && (is_heavy || output.height < cores * options.row_multiple)) {
    axis = &Region::channels;
  } else if (output.height == 1 && !(convolution && convolution->input.packed)) {
    axis = &Region::columns;
  }
  Region region = Region::of(output);
  const int32_t step = axis == &Region::channels ? channel_step(work) : row_step(work, options);
  std::vector<Work> shares;
  for (const Span span : deal((region.*axis).count, cores, step)) {
    region.*axis = span;
    shares.push_back(slice(work, region));
  }
  return shares;
}

CbufPlan plan_tiles(const Work& work, const TilingOptions& options) {
  Extent most{std::min(options.most_rows, kMostSide), std::min(options.most_columns, kMostSide),
              std::min(options.most_channels, kMostChannels)};
  // A gap between rows that no field holds leaves each row to itself.
  for (const Cube& cube : cubes_of(work)) {
    if (cube.row_pitch > dpu::row_skip.highest() * cube.pixel_bytes()) most.rows = 1;
  }
  if (const auto* convolution = std::get_if<Convolution>(&work)) {
    if (convolution->input.packed) most.columns = kMostSide;  // such rows cannot be cut
    const std::optional<CbufPlan> plan = plan_cbuf(*convolution, most);
    if (!plan) {
      base::reject("a window of {}x{}x{} does not fit the CBUF", convolution->window.rows.taps,
                   convolution->window.columns.taps, convolution->input.channels);
    }
    return *plan;
  }
  if (const auto* pooling = std::get_if<Pooling>(&work)) {
    const kernels::WindowAxis& rows = pooling->window.rows;
    const uint32_t open_rows = base::ceil_div(rows.taps, rows.stride);
    most.columns = std::min<int32_t>(most.columns, kPoolingAtoms / std::bit_ceil(open_rows));
    most.rows = std::min(most.rows, kMostSide / rows.stride);
  } else if (std::holds_alternative<Upsampling>(work)) {
    most.channels = channel_step(work);
  }
  return {most, 0};
}

std::vector<Tile> tile_for_one_core(const Work& work, const TilingOptions& options) {
  const Cube& output = output_of(work);
  const CbufPlan plan = plan_tiles(work, options);
  const auto along = [](int32_t size, int32_t most) { return base::ceil_div<int64_t>(size, most); };
  expect_few_tasks(along(output.channels, plan.tile.channels) *
                   along(output.height, plan.tile.rows) * along(output.width, plan.tile.columns));
  std::vector<Tile> tiles;
  for (const Span channels : cut(output.channels, plan.tile.channels, channel_step(work))) {
    const size_t first = tiles.size();
    for (const Span rows : cut(output.height, plan.tile.rows, row_step(work, options))) {
      for (const Span columns : cut(output.width, plan.tile.columns, pixel_step(work))) {
        tiles.push_back({slice(work, {rows, columns, channels}), plan.data_banks,
                         plan.holds_all_weights && tiles.size() > first});
      }
    }
  }
  return tiles;
}

}  // namespace

std::vector<std::vector<Tile>> tile(const Work& work, const TilingOptions& options) {
  if (std::holds_alternative<Registers>(work)) return {{{work}}};
  std::vector<std::vector<Tile>> lists;
  for (const Work& share : share_out(work, options))
    lists.push_back(tile_for_one_core(share, options));
  return lists;
}

void expect_few_tasks(int64_t count) {
  constexpr int64_t kMostTasks = 1 << 18;
  if (count > kMostTasks) {
    base::reject("the NPU would need more than {} tasks; use a smaller batch or smaller tensors",
                 kMostTasks);
  }
}

bool fits_the_cbuf(const Convolution& convolution) {
  const int32_t columns = convolution.input.packed ? convolution.output.width : 1;
  return plan_cbuf(convolution, {1, columns, kMostChannels}).has_value();
}

}  // namespace npuforge::rockchip::compile
