// Brings operands of any element type into the lanes of micro/tile_kernels.h, and sums back out.
#pragma once

#include "kernels/drivers/support.h"
#include "kernels/micro/float_kernels.h"
#include "kernels/micro/tile_kernels.h"

namespace npuforge::kernels {

/// Rows of elements that stand for their values less the zero point.
struct ElementRows {
  ElementType type;
  int32_t zero_point;
  const uint8_t* data;
  size_t stride;  ///< in elements

  ElementRows from(size_t row, size_t column) const {
    return {type, zero_point, data + (row * stride + column) * size_of(type), stride};
  }
};

class TileArithmetic {
 public:
  /// `sum_type` is float32, float64, or int32 for operands of one byte.
  TileArithmetic(ElementType sum_type, InstructionSet set);

  ElementType sum_type() const { return sum_type_; }
  const TileLoops& loops() const { return loops_; }
  size_t lane_bytes() const { return sum_type_ == ElementType::kFloat64 ? 8 : 4; }
  size_t values_per_lane() const { return sum_type_ == ElementType::kInt32 ? 2 : 1; }
  size_t value_bytes() const { return lane_bytes() / values_per_lane(); }
  size_t panel_columns() const { return kPanelBytes / lane_bytes(); }

  /// Whether elements of this type can be multiplied where they lie.
  bool takes_as_stored(ElementType type) const;

  /// Writes the value of each element. `stride` is in bytes.
  void decode(ElementRows from, Extent extent, uint8_t* to, size_t stride) const;

  /// Fills a panel from [step][column] elements. Columns that it lacks become zero.
  void pack_rows(ElementRows from, Extent extent, uint8_t* panel) const;

  /// Rounds float sums to another type. False if that is an integer type and a sum is outside it.
  bool store(const uint8_t* sums, size_t count, ElementType type, uint8_t* output) const;

 private:
  void decode_floats(ElementRows from, size_t count, uint8_t* to) const;

  ElementType sum_type_;
  const MicroKernels& bytes_;
  const FloatKernels& floats_;
  const TileLoops& loops_;
};

}  // namespace npuforge::kernels
