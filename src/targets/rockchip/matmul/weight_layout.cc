#include "targets/rockchip/matmul/weight_layout.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/bytes.h"
#include "npuforge/short_floats.h"

namespace npuforge::rockchip {
namespace {

using enum WeightLayout::Order;
constexpr int32_t kGroupDepth = WeightLayout::kGroupDepth;

/// From one element of a group to those beside it, in bytes.
struct Steps {
  explicit Steps(const WeightLayout& layout)
      : row(layout.offset(1, 0)), column(layout.offset(0, 1)) {}

  size_t row;
  size_t column;
};

/// Block by block, so that a transposition stays in the cache.
template <typename From, typename To>
void copy_blocks(const WeightLayout& from, const uint8_t* source, const WeightLayout& to,
                 uint8_t* destination, int32_t first_column) {
  // No group of either type has a boundary inside so many columns.
  constexpr int32_t kBlockColumns = 16;
  const Steps in(from);
  const Steps out(to);
  const bool same_runs = std::is_same_v<From, To> && in.row == sizeof(From) && out.row == in.row;
  for (int32_t column = 0, width = 0; column < from.columns; column += width) {
    width = std::min({from.columns - column, kBlockColumns - column % kBlockColumns,
                      kBlockColumns - (first_column + column) % kBlockColumns});
    for (int32_t row = 0; row < from.depth; row += kGroupDepth) {
      const int32_t height = std::min(kGroupDepth, from.depth - row);
      const uint8_t* read = source + from.offset(row, column);
      uint8_t* written = destination + to.offset(row, first_column + column);
      for (int32_t n = 0; n < width; ++n, read += in.column, written += out.column) {
        if (same_runs) {
          std::memcpy(written, read, height * sizeof(To));
          continue;
        }
        for (int32_t k = 0; k < height; ++k)
          base::store(written + k * out.row, To(base::load<From>(read + k * in.row)));
      }
    }
  }
}

}  // namespace

int32_t WeightLayout::padded_depth() const { return base::round_up(depth, kGroupDepth); }
int32_t WeightLayout::padded_columns() const { return base::round_up(columns, group_columns()); }
int32_t WeightLayout::segments() const { return base::ceil_div(depth, segment_depth); }

int32_t WeightLayout::depth_of(int32_t segment) const {
  return std::min(segment_depth, depth - segment * segment_depth);
}

size_t WeightLayout::bytes() const {
  return order == kNative ? size_of(type) * padded_depth() * padded_columns()
                          : size_of(type) * depth * columns;
}

size_t WeightLayout::offset(int32_t row, int32_t column) const {
  const size_t k = row;
  const size_t n = column;
  if (order == kRows) return (k * columns + n) * size_of(type);
  if (order == kColumns) return (n * depth + k) * size_of(type);
  const size_t start = k - k % segment_depth;
  const size_t length = std::min<size_t>(segment_depth, padded_depth() - start);
  const size_t group = group_columns();
  const size_t index = start * padded_columns() + (n - n % group) * length +
                       (k - start - k % kGroupDepth) * group + n % group * kGroupDepth +
                       k % kGroupDepth;
  return index * size_of(type);
}

void copy_weights(const WeightLayout& from, const uint8_t* source, const WeightLayout& to,
                  uint8_t* destination, int32_t first_column) {
  const auto copy = from.type != to.type              ? copy_blocks<int8_t, Float16>
                    : from.type == ElementType::kInt8 ? copy_blocks<int8_t, int8_t>
                                                      : copy_blocks<uint16_t, uint16_t>;
  copy(from, source, to, destination, first_column);
}

}  // namespace npuforge::rockchip
