#include "targets/rockchip/matmul/epilogue.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/arithmetic.h"
#include "base/error.h"
#include "numeric/values.h"

namespace npuforge::rockchip {
namespace {

constexpr size_t kAtomBytes = MatrixSource::kAtomBytes;
constexpr size_t kSumBytes = 4;
/// Whole atoms in every type, and few enough that the rows after one find its lines in the cache.
constexpr size_t kBlockColumns = 128;

/// As [segment][column].
template <typename T>
std::vector<double> spread(const std::vector<T>& values, T neutral, const WeightLayout& weights,
                           std::string_view what) {
  const size_t columns = weights.columns;
  const size_t segments = weights.segments();
  if (values.size() > 1 && values.size() != columns && values.size() != columns * segments)
    base::reject("{} {} do not suit a matrix of {} columns", values.size(), what, columns);
  if (std::ranges::count(values, neutral) == std::ssize(values)) return {};
  std::vector<double> table(segments * columns);
  for (size_t segment = 0; segment < segments; ++segment) {
    for (size_t column = 0; column < columns; ++column) {
      const size_t index = values.size() > columns ? column * segments + segment : column;
      table[segment * columns + column] = values[index % values.size()];
    }
  }
  return table;
}

/// At most kBlockColumns values from the start of a row.
void load_block(MatrixSource from, ElementType type, size_t count, double* values) {
  std::array<uint8_t, kBlockColumns * kSumBytes> stored;
  copy_rows(from, {stored.data()}, 1, count * size_of(type));
  numeric::load_values(type, stored.data(), count, values);
}

double sum_of(MatrixSource row, ElementType type, size_t count) {
  double sum = 0;
  std::array<double, kBlockColumns> values;
  for (size_t first = 0; first < count; first += kBlockColumns) {
    const size_t length = std::min(kBlockColumns, count - first);
    load_block(row.from_atom(first * size_of(type) / kAtomBytes), type, length, values.data());
    sum = std::accumulate(values.begin(), values.begin() + length, sum);
  }
  return sum;
}

}  // namespace

Epilogue::Epilogue(const WeightLayout& weights, ElementType output, const Scaling& scaling)
    : weights_(weights),
      sum_type_(weights.type == ElementType::kInt8 ? ElementType::kInt32 : ElementType::kFloat32),
      output_(output),
      input_zero_point_(scaling.input_zero_point),
      output_zero_point_(scaling.output_zero_point),
      scales_(spread(scaling.scales, 1.0, weights, "scales")),
      zero_points_(spread(scaling.weight_zero_points, 0, weights, "zero points")) {
  if (depends_on_weights()) column_terms_.resize(size_t{1} * weights.segments() * weights.columns);
}

void Epilogue::note_weights(const uint8_t* native) {
  constexpr int32_t kGroupDepth = WeightLayout::kGroupDepth;
  for (size_t i = 0; i < column_terms_.size(); ++i) {
    const auto segment = static_cast<int32_t>(i / weights_.columns);
    const auto column = static_cast<int32_t>(i % weights_.columns);
    const int32_t depth = weights_.depth_of(segment);
    double sum = zero_points_.empty() ? 0 : -zero_points_[i] * depth;
    for (int32_t k = 0; k < depth; k += kGroupDepth) {
      sum += sum_of({native + weights_.offset(segment * weights_.segment_depth + k, column)},
                    weights_.type, kGroupDepth);
    }
    column_terms_[i] = input_zero_point_ * sum;
  }
}

void Epilogue::sum_rows(MatrixSource a, size_t rows) {
  const size_t segment_atoms = weights_.segment_depth * size_of(weights_.type) / kAtomBytes;
  row_sums_.clear();
  for (size_t row = 0; row < rows; ++row) {
    for (int32_t segment = 0; segment < weights_.segments(); ++segment) {
      row_sums_.push_back(sum_of(a.from_row(row).from_atom(segment * segment_atoms), weights_.type,
                                 weights_.depth_of(segment)));
    }
  }
}

void Epilogue::add_segment(MatrixSource sums, size_t segment, size_t row, size_t first,
                           size_t count, double* totals) const {
  const size_t first_sum = segment * weights_.padded_columns() + first;
  const size_t at = segment * weights_.columns + first;
  std::array<double, kBlockColumns> terms;
  load_block(sums.from_row(row).from_atom(first_sum * kSumBytes / kAtomBytes), sum_type_, count,
             terms.data());
  if (!column_terms_.empty()) {
    for (size_t i = 0; i < count; ++i) terms[i] -= column_terms_[at + i];
  }
  if (!zero_points_.empty()) {
    const double row_sum = row_sums_[row * weights_.segments() + segment];
    for (size_t i = 0; i < count; ++i) terms[i] -= zero_points_[at + i] * row_sum;
  }
  if (!scales_.empty()) {
    for (size_t i = 0; i < count; ++i) terms[i] *= scales_[at + i];
  }
  for (size_t i = 0; i < count; ++i) totals[i] += terms[i];
}

void Epilogue::run(const uint8_t* sums, size_t padded_rows, MatrixSource a, size_t rows,
                   std::span<const float> row_scales, MatrixDestination c) {
  const MatrixSource view = MatrixSource::native(sums, padded_rows);
  const size_t columns = weights_.columns;
  const size_t segments = weights_.segments();
  if (output_ == sum_type_ && segments == 1 && output_zero_point_ == 0 && row_scales.empty() &&
      scales_.empty() && zero_points_.empty() && column_terms_.empty())
    return copy_rows(view, c, rows, columns * kSumBytes);

  if (!zero_points_.empty()) sum_rows(a, rows);
  const size_t output_bytes = size_of(output_);
  for (size_t first = 0; first < columns; first += kBlockColumns) {
    const size_t count = std::min(kBlockColumns, columns - first);
    for (size_t row = 0; row < rows; ++row) {
      std::array<double, kBlockColumns> totals{};
      for (size_t segment = 0; segment < segments; ++segment)
        add_segment(view, segment, row, first, count, totals.data());
      const double scale = row_scales.empty() ? 1 : row_scales[row];
      for (double& total : totals) total = total * scale + output_zero_point_;
      std::array<uint8_t, kBlockColumns * kSumBytes> stored;
      numeric::store_values(output_, totals.data(), count, stored.data());
      copy_rows({stored.data()}, c.from_row(row).from_atom(first * output_bytes / kAtomBytes), 1,
                count * output_bytes);
    }
  }
}

}  // namespace npuforge::rockchip
