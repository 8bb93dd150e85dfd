#include "targets/vivante/compile/tiling.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"

namespace npuforge::vivante {
namespace {

using base::ceil_div;
using base::round_up;

constexpr int64_t kMaxTileColumns = 64;
constexpr int64_t kMaxV8TileRows = 4;
constexpr int64_t kMaxKernelsPerGroup = 127;

/// Below this offset the SRAM holds a small input tile; the kernels come after it.
constexpr int64_t kKernelCacheStart = 0x800;
constexpr int64_t kLeastKernelCacheEnd = 0xA00;

/// How many rows of a tile share one row of a core's buffers.
int64_t interleave(const Chip& chip, const NnDescriptor& job) {
  const int64_t input_columns = job.tile_columns + job.kernel_rows - 1;
  if (input_columns > 36 || job.tile_columns > 32) return 1;
  if (job.tile_columns > 16) return 2;
  return (input_columns > 18) == chip.is_v8() ? 2 : 4;
}

/// How many kernels have room for the sums of a tile.
int64_t kernels_that_fit(const Chip& chip, bool strided, const NnDescriptor& job) {
  const int64_t depth = chip.accumulator_depth;
  const bool one_column = job.kernel_columns == 1;
  if (!chip.is_v8()) {
    const int64_t kernels = depth * interleave(chip, job) / job.tile_rows;
    return one_column ? std::min(kernels, depth / 3) : kernels;
  }
  const int64_t stride = strided ? 2 : 1;
  const int64_t rows_per_kernel =
      one_column
          ? ceil_div(job.tile_rows, interleave(chip, job))
          : stride * ceil_div(ceil_div(job.tile_columns * job.tile_rows, stride), kMaxTileColumns);
  return std::min(depth / rows_per_kernel, depth * 6 / 9);
}

/// The input that one tile reads. With a single group it is read once, and needs no cache.
int64_t image_tile_bytes(const Chip& chip, const NnDescriptor& job) {
  if (job.kernels_per_group * chip.nn_cores >= job.output_channels) return 0;
  const int64_t halo = job.kernel_columns - 1;
  const int64_t plane = round_up((job.tile_columns + halo) * (job.tile_rows + halo), 16);
  return round_up(plane * job.kernel_depth, 128);
}

/// Which pieces of the kernels stay in SRAM when not all fit.
void choose_partial_pattern(NnDescriptor& job) {
  struct Pattern {
    int64_t least_channels;
    int64_t top_bit;
    uint64_t bits;
  };
  constexpr auto kPatterns = std::to_array<Pattern>({{1024, 0x13, 0x00000000'00080000},
                                                     {512, 0x3D, 0x2AAAAAA0'00000000},
                                                     {256, 0x3E, 0x7FFFFFFF'FFFFAAAA},
                                                     {160, 0x06, 0x00000000'0000007E},
                                                     {0, 0x3F, 0xFFFFFFFF'FFFFFFFE}});
  const Pattern& pattern = *std::ranges::find_if(
      kPatterns, [&](const Pattern& row) { return job.output_channels >= row.least_channels; });
  job.kernel_cache_mode = NnDescriptor::kCachePartial;
  job.cache_pattern_top_bit = pattern.top_bit;
  job.cache_pattern_low = static_cast<uint32_t>(pattern.bits);
  job.cache_pattern_high = static_cast<uint32_t>(pattern.bits >> 32);
}

}  // namespace

void choose_tiles(const Chip& chip, bool strided, NnDescriptor& job) {
  // The axes are crossed on purpose: see the header.
  job.tile_columns = std::min(job.output_rows, kMaxTileColumns);
  const auto input_rows = [&] { return chip.input_buffer_depth * interleave(chip, job); };
  // Narrower tiles interleave, and so have more rows. The vendor's 9x9 jobs do the same.
  while (input_rows() < job.kernel_rows && job.tile_columns > 1)
    job.tile_columns = ceil_div(job.tile_columns, 2);
  const int64_t most_rows =
      chip.is_v8() ? kMaxV8TileRows : chip.accumulator_depth * interleave(chip, job);
  job.tile_rows = std::min({input_rows() - job.kernel_rows + 1, most_rows, job.output_columns});
  if (strided) job.tile_rows -= job.tile_rows % 2;
  job.tile_rows = std::max<int64_t>(job.tile_rows, 1);

  // A group is as many kernels as have room for their sums, evened out over the groups.
  const int64_t per_core = ceil_div(job.output_channels, chip.nn_cores);
  const int64_t room =
      std::min({kernels_that_fit(chip, strided, job), per_core, kMaxKernelsPerGroup});
  const int64_t groups = ceil_div(per_core, room);
  job.kernels_per_group = ceil_div(per_core, groups);
}

void choose_caching(const Chip& chip, int64_t kernel_bytes, NnDescriptor& job) {
  const int64_t sram = chip.sram_bytes;
  const int64_t kernels_end = kKernelCacheStart + kernel_bytes;
  int64_t image_bytes = image_tile_bytes(chip, job);

  job.kernel_cache_start = kKernelCacheStart;
  if (kernels_end + image_bytes < sram) {
    job.kernel_cache_mode = NnDescriptor::kCacheFull;
    job.kernel_cache_end = std::clamp(round_up(kernels_end, 128), kLeastKernelCacheEnd, sram);
  } else {
    if (kernels_end >= sram || image_bytes > sram - kLeastKernelCacheEnd) image_bytes = 0;
    choose_partial_pattern(job);
    job.kernel_cache_end = sram - image_bytes;
  }

  job.image_cache_mode = image_bytes == 0 ? NnDescriptor::kCacheNone : NnDescriptor::kCacheFull;
  job.image_cache_end = kKernelCacheStart;
  if (image_bytes >= kKernelCacheStart) {
    job.image_cache_start = job.kernel_cache_end;
    job.image_cache_end = std::min(job.kernel_cache_end + image_bytes, sram);
  }
  if (chip.is_v8()) job.kernel_cache_mode = job.image_cache_mode = NnDescriptor::kCacheNone;
}

}  // namespace npuforge::vivante
