// Where the elements of B are in C = A x B. B has `depth` rows (K) and `columns` columns (N).
#pragma once

#include <cstddef>
#include <cstdint>

#include "npuforge/element_type.h"

namespace npuforge::rockchip {

struct WeightLayout {
  enum class Order : uint8_t {
    kRows,     ///< [K][N]
    kColumns,  ///< [N][K]
    /// What the NPU reads, padded with zeros: for each segment of K,
    /// [N / group_columns][K / 32][group_columns][32].
    kNative,
  };

  static constexpr int32_t kGroupDepth = 32;

  ElementType type = ElementType::kFloat16;  ///< or int8
  int32_t depth = 0;
  int32_t columns = 0;
  Order order = Order::kRows;
  /// Of the native order: the type that the NPU multiplies in, which sets the size of a group.
  ElementType operands = type;
  /// Of the native order: a multiple of kGroupDepth. The last segment may be shorter.
  int32_t segment_depth = kGroupDepth;

  int32_t group_columns() const { return operands == ElementType::kInt8 ? 32 : 16; }
  int32_t padded_depth() const;
  int32_t padded_columns() const;
  int32_t segments() const;
  /// Without padding.
  int32_t depth_of(int32_t segment) const;
  size_t bytes() const;
  /// In bytes.
  size_t offset(int32_t row, int32_t column) const;
};

/// Copies all of `source` to the columns of `destination` from `first_column` on, and leaves the
/// padding as it is. They are equally deep, and have one type, except that int8 may become FP16.
void copy_weights(const WeightLayout& from, const uint8_t* source, const WeightLayout& to,
                  uint8_t* destination, int32_t first_column = 0);

}  // namespace npuforge::rockchip
