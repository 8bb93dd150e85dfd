#include "llm/pack/tiles.h"

#include <algorithm>
#include <cmath>

#include "base/bytes.h"
#include "numeric/float16.h"

namespace npuforge::llm {
namespace {

using enum CodeOrder;

/// In the order of TileFormat.
constexpr TileLayout kLayouts[] = {
    {"q4_1", 5120, 32, 256, 4, false, 512, 1024, kHalves},
    {"q4_0", 5120, 32, 256, 4, true, 512, 1024, kHalves},
    {"q8", 8704, 32, 256, 8, true, 0, 512, kHalves},
    {"q4_legacy", 5120, 32, 256, 4, false, 512, 1024, kHalves},
    {"q8_legacy", 5120, 32, 128, 8, true, 0, 512, kHalves},
    {"q4_k", 4736, 32, 256, 4, false, 256, 512, kColumns},
    {"q4_0_compact", 4608, 32, 256, 4, true, 0, 512, kColumns},
    {"q8_minima", 9216, 32, 256, 8, true, 512, 1024, kColumns},
    {"q4_1_narrow", 2560, 32, 128, 4, false, 256, 512, kHalves},
    {"mxfp4", 2560, 32, 128, 4, false, 0, 512, kHalves},
    {"q4_0_16_rows", 2304, 16, 256, 4, true, 0, 256, kColumns},
    {"q8_16_rows", 4352, 16, 256, 8, true, 0, 256, kColumns},
};

/// Where kQ4TwoLevel keeps each row's factor of the scales, and of the minima.
constexpr int kScaleFactorsAt = 4608;
constexpr int kMinimumFactorsAt = 4672;
/// Where kQ8Narrow repeats its scales.
constexpr int kScalesAgainAt = 256;

/// Twice the values of MXFP4, which makes them integers; the scale is halved to match.
constexpr int8_t kMxfp4Codes[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
constexpr int kMxfp4Bias = 128;

float bfloat_at(const uint8_t* field, ptrdiff_t index) {
  return numeric::from_bfloat16(base::load<uint16_t>(field + 2 * index));
}

void put_bfloat(uint8_t* field, ptrdiff_t index, float value) {
  base::store(field + 2 * index, numeric::to_bfloat16(value));
}

/// The number of a group's first code, and the step to its next.
struct CodeWalk {
  int first;
  int step;
};

CodeWalk walk_of(const TileLayout& layout, CodeOrder order, int row, int group) {
  const int step = order == kHalves ? 16 : layout.rows;
  return {step * (layout.columns * (row / step) + kGroupSize * group) + row % step, step};
}

void unpack_constants(TileFormat format, const uint8_t* tile, int row, int index, Group& group) {
  const int minima_at = layout_of(format).minima_at;
  if (format == TileFormat::kQ4TwoLevel) {
    group.scale = bfloat_at(tile + kScaleFactorsAt, row) * static_cast<float>(tile[index]);
    group.minimum =
        bfloat_at(tile + kMinimumFactorsAt, row) * static_cast<float>(tile[minima_at + index]);
    return;
  }
  group.scale = format == TileFormat::kMxfp4 ? std::ldexp(1.0F, tile[index] - kMxfp4Bias)
                                             : bfloat_at(tile, index);
  group.minimum = minima_at == 0 ? 0 : bfloat_at(tile + minima_at, index);
  if (format == TileFormat::kQ4ZeroPoint) group.minimum *= -group.scale;
}

/// Stores the factor that takes a row's largest `member` to 255, and each as a multiple of it.
void pack_two_level(std::span<const Group> groups, float Group::*member, int row, int rows,
                    uint8_t* factors, uint8_t* multiples) {
  float extreme = 0;
  for (const Group& group : groups) {
    if (std::abs(group.*member) > std::abs(extreme)) extreme = group.*member;
  }
  put_bfloat(factors, row, extreme / 255);
  const float factor = bfloat_at(factors, row);
  for (size_t g = 0; factor != 0 && g < groups.size(); ++g) {
    multiples[rows * g + row] =
        static_cast<uint8_t>(std::clamp(std::lround(groups[g].*member / factor), 0L, 255L));
  }
}

void pack_constants(TileFormat format, std::span<const Group> groups, int row, uint8_t* tile) {
  const TileLayout& layout = layout_of(format);
  uint8_t* minima = tile + layout.minima_at;
  if (format == TileFormat::kQ4TwoLevel) {
    pack_two_level(groups, &Group::scale, row, layout.rows, tile + kScaleFactorsAt, tile);
    pack_two_level(groups, &Group::minimum, row, layout.rows, tile + kMinimumFactorsAt, minima);
    return;
  }
  for (int g = 0; g < layout.groups_in_row(); ++g) {
    const int index = layout.rows * g + row;
    const Group& group = groups[g];
    if (format == TileFormat::kMxfp4) {
      if (group.scale != 0)
        tile[index] = static_cast<uint8_t>(std::ilogb(group.scale) + kMxfp4Bias);
      continue;
    }
    put_bfloat(tile, index, group.scale);
    if (format == TileFormat::kQ8Narrow) put_bfloat(tile + kScalesAgainAt, index, group.scale);
    if (format == TileFormat::kQ4ZeroPoint) {
      if (group.scale != 0) put_bfloat(minima, index, -group.minimum / group.scale);
    } else if (layout.minima_at != 0) {
      put_bfloat(minima, index, group.minimum);
    }
  }
}

}  // namespace

const TileLayout& layout_of(TileFormat format) { return kLayouts[static_cast<size_t>(format)]; }

bool reaches_range(const TileLayout& layout, const Group& group) {
  const auto [low, high] = std::ranges::minmax(group.codes);
  if (layout.code_bits == 8) return low <= -127 || high == 127;
  return layout.signed_codes ? low == -8 : low == 0 && high == 15;
}

void unpack_tile(TileFormat format, CodeOrder order, const uint8_t* tile, std::span<Group> groups) {
  const TileLayout& layout = layout_of(format);
  const uint8_t* codes = tile + layout.codes_at;
  std::array<int8_t, 16> values{};
  for (int nibble = 0; nibble < 16; ++nibble) {
    values[nibble] = static_cast<int8_t>(layout.signed_codes ? (nibble ^ 8) - 8 : nibble);
  }
  if (format == TileFormat::kMxfp4) std::ranges::copy(kMxfp4Codes, values.begin());

  const bool in_bytes = layout.code_bits == 8;
  Group* group = groups.data();
  for (int row = 0; row < layout.rows; ++row) {
    for (int g = 0; g < layout.groups_in_row(); ++g, ++group) {
      unpack_constants(format, tile, row, layout.rows * g + row, *group);
      const auto [first, step] = walk_of(layout, order, row, g);
      for (unsigned i = 0, at = first; i < kGroupSize; ++i, at += step) {
        group->codes[i] =
            in_bytes ? static_cast<int8_t>(codes[at]) : values[codes[at / 2] >> at % 2 * 4 & 15];
      }
    }
  }
}

void pack_tile(TileFormat format, CodeOrder order, std::span<const Group> groups, uint8_t* tile) {
  const TileLayout& layout = layout_of(format);
  std::fill_n(tile, layout.bytes, 0);
  uint8_t* codes = tile + layout.codes_at;
  const bool in_bytes = layout.code_bits == 8;
  const size_t in_row = layout.groups_in_row();
  for (int row = 0; row < layout.rows; ++row) {
    const std::span<const Group> row_groups = groups.subspan(row * in_row, in_row);
    pack_constants(format, row_groups, row, tile);
    for (int g = 0; g < layout.groups_in_row(); ++g) {
      const auto [first, step] = walk_of(layout, order, row, g);
      for (unsigned i = 0, at = first; i < kGroupSize; ++i, at += step) {
        auto code = static_cast<uint8_t>(row_groups[g].codes[i]);
        if (format == TileFormat::kMxfp4) {
          code = static_cast<uint8_t>(std::ranges::find(kMxfp4Codes, row_groups[g].codes[i]) -
                                      kMxfp4Codes);
        }
        if (in_bytes) {
          codes[at] = code;
        } else {
          codes[at / 2] |= (code & 15) << at % 2 * 4;
        }
      }
    }
  }
}

}  // namespace npuforge::llm
