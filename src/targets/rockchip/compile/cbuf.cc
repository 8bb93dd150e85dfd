#include "targets/rockchip/compile/cbuf.h"

#include <algorithm>

#include "targets/rockchip/compile/tiling.h"
#include "targets/rockchip/compile/weights.h"

namespace npuforge::rockchip::compile {
namespace {

constexpr int64_t kMostSide = cna::input_width.highest();
/// As many as fill the banks with an atom each, which is the most that the vendor packs.
constexpr int64_t kMostPackedPixels = (kBanks - 1) * kBankBytes / kAtomBytes;
constexpr int64_t kEntryBytes = kEntryAtoms * kAtomBytes;

int32_t banks_for(int64_t bytes) { return static_cast<int32_t>(base::ceil_div(bytes, kBankBytes)); }

/// The most inputs that so many outputs read.
int32_t reach(const kernels::WindowAxis& axis, int32_t outputs) {
  if (outputs == axis.output) return axis.input;
  return static_cast<int32_t>(std::min<int64_t>(
      axis.position(outputs - 1, axis.taps - 1) + axis.pad_before + 1, axis.input));
}

/// All banks if the tile has another reason not to fit.
int32_t data_banks(const Convolution& convolution, const Extent& tile) {
  Cube input = convolution.input;
  input.height = reach(convolution.window.rows, tile.rows);
  input.width = reach(convolution.window.columns, tile.columns);
  if (convolution.depthwise) input.channels = tile.channels;
  if (std::max({input.height, loaded_width(input), tile.columns}) > kMostSide) return kBanks;
  const int64_t entries = cbuf_entries(input);
  if (input.packed) {
    if (tile.columns < convolution.output.width || entries > kMostPackedPixels) return kBanks;
    return banks_for(entries * packed_pixel_bytes(input.channels, input.type));
  }
  const int64_t bytes = entries * input.height * kEntryBytes;
  // With int8 in a single column, a board corrupts the last rows if they nearly fill their bank.
  const bool is_column = input.width == 1 && input.type == Precision::kInt8;
  return banks_for(bytes + (is_column ? kBankBytes / 32 : 0));
}

/// The largest count up to `most` for which `holds`, or 0.
template <typename Predicate>
int32_t largest(int32_t most, const Predicate& holds) {
  if (holds(most)) return most;
  int32_t low = 0;
  while (most - low > 1) {
    const int32_t middle = low + (most - low) / 2;
    (holds(middle) ? low : most) = middle;
  }
  return low;
}

/// Rows stay whole if they can.
std::optional<Extent> largest_tile(const Convolution& convolution, Extent most, int32_t banks) {
  most.columns = largest(most.columns, [&](int32_t columns) {
    return data_banks(convolution, {1, columns, most.channels}) <= banks;
  });
  if (most.columns == 0) return std::nullopt;
  most.rows = largest(most.rows, [&](int32_t rows) {
    return data_banks(convolution, {rows, most.columns, most.channels}) <= banks;
  });
  return most;
}

std::optional<CbufPlan> plan_with(const Convolution& convolution, const Extent& most) {
  Filter filter = Filter::of(convolution);
  (filter.depthwise ? filter.channels : filter.kernels) = most.channels;
  if (!filter.depthwise && filter.kernel_bytes() > kMostKernelBytes) return std::nullopt;

  // Weights stream best if one group of kernels can be loaded while another is in use.
  const int32_t all = banks_for(filter.bytes());
  const int64_t group = group_channels(filter.type, false);
  for (const int64_t kernels : {2 * group, group, int64_t{1}}) {
    const int32_t weight_banks = std::min(all, banks_for(kernels * filter.kernel_bytes()));
    if (weight_banks >= kBanks) continue;
    if (const auto tile = largest_tile(convolution, most, kBanks - weight_banks)) {
      const int32_t banks = data_banks(convolution, *tile);
      return CbufPlan{*tile, banks, banks + all <= kBanks};
    }
  }
  return std::nullopt;
}

int64_t tile_count(const Cube& output, const Extent& tile) {
  return int64_t{base::ceil_div(output.height, tile.rows)} *
         base::ceil_div(output.width, tile.columns) *
         base::ceil_div(output.channels, tile.channels);
}

}  // namespace

int32_t loaded_width(const Cube& input) {
  return input.packed ? static_cast<int32_t>(input.row_pitch / input.pixel_bytes()) : input.width;
}

int64_t cbuf_entries(const Cube& input) {
  if (input.packed) return int64_t{loaded_width(input)} * input.height;
  return entries_per_row(input.width, input.surfaces());
}

std::optional<CbufPlan> plan_cbuf(const Convolution& convolution, Extent most) {
  const Cube& output = convolution.output;
  most = {std::min(most.rows, output.height), std::min(most.columns, output.width),
          std::min(most.channels, output.channels)};
  std::optional<CbufPlan> best = plan_with(convolution, most);
  if (!convolution.depthwise) return best;

  // Channels do not overlap as the rows of two tiles do, so among equals the thinner cut wins.
  const int32_t group = group_channels(convolution.input.type, true);
  while (most.channels > group && !(best && tile_count(output, best->tile) == 1)) {
    most.channels = (most.channels - 1) / group * group;
    const std::optional<CbufPlan> plan = plan_with(convolution, most);
    if (plan && (!best || tile_count(output, plan->tile) <= tile_count(output, best->tile)))
      best = plan;
  }
  return best;
}

}  // namespace npuforge::rockchip::compile
