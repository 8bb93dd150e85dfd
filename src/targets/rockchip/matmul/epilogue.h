// The host's part of a matrix product. The NPU leaves 32-bit sums for each segment of K; this adds
// them up, applies scales and zero points, and narrows the result, with one rounding in all.
#pragma once

#include <span>
#include <vector>

#include "targets/rockchip/matmul/matrix_view.h"
#include "targets/rockchip/matmul/weight_layout.h"

namespace npuforge::rockchip {

/// C = output_zero_point + the sum over K of scale * (A - input_zero_point) * (B - zero point).
/// An integer C rounds to nearest, ties to even, and saturates.
struct Scaling {
  /// Each has no value, one, one for each column, or [column][segment].
  std::vector<double> scales;
  std::vector<int32_t> weight_zero_points;
  int32_t input_zero_point = 0;
  int32_t output_zero_point = 0;
};

class Epilogue {
 public:
  /// An Error for a list of another length.
  Epilogue(const WeightLayout& weights, ElementType output, const Scaling& scaling);

  /// If so, `note_weights` must follow each change of the weights.
  bool depends_on_weights() const { return input_zero_point_ != 0; }
  void note_weights(const uint8_t* native);

  /// `sums` is [segment][padded columns / 4][padded_rows][4]. Row i is also multiplied by
  /// `row_scales[i]`, unless that is empty.
  void run(const uint8_t* sums, size_t padded_rows, MatrixSource a, size_t rows,
           std::span<const float> row_scales, MatrixDestination c);

 private:
  void sum_rows(MatrixSource a, size_t rows);
  /// Adds what one segment gives for `count` columns of one row.
  void add_segment(MatrixSource sums, size_t segment, size_t row, size_t first, size_t count,
                   double* totals) const;

  WeightLayout weights_;
  ElementType sum_type_;
  ElementType output_;
  int32_t input_zero_point_;
  int32_t output_zero_point_;
  /// Each is [segment][column], or empty if it would change nothing.
  std::vector<double> scales_;
  std::vector<double> zero_points_;
  std::vector<double> column_terms_;  ///< what the input's zero point takes off a sum
  std::vector<double> row_sums_;      ///< [row][segment], for the weights' zero points
};

}  // namespace npuforge::rockchip
