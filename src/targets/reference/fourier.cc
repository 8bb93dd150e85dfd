#include <algorithm>
#include <numbers>

#include "targets/reference/operators.h"
#include "targets/reference/wide.h"

namespace npuforge::reference::sums {
namespace {

/// Not std::complex, whose product turns NaN back into infinities.
struct Complex {
  double real = 0;
  double imaginary = 0;
};

Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

/// Transforms one plane at a time, in double. Sides are powers of two, so every factor is a power
/// of one root of unity.
class Transform {
 public:
  Transform(const ir::Node& node, const ir::Fourier& fourier)
      : magnitudes_(fourier.magnitudes),
        type_(node.output().type),
        planes_(node.input().shape[0]),
        rows_(node.input().shape[1]),
        columns_(node.input().shape[2]),
        kept_columns_(node.output().shape[2]),
        roots_(std::max(rows_, columns_)),
        values_(rows_ * columns_),
        results_(rows_ * columns_) {
    for (size_t i = 0; i < roots_.size(); ++i) {
      const double angle =
          2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(roots_.size());
      roots_[i] = {std::cos(angle), fourier.inverse ? std::sin(angle) : -std::sin(angle)};
      if (2 * i % roots_.size() == 0) roots_[i].imaginary = 0;
    }
  }

  void operator()(const Operands& operands) {
    for (size_t plane = 0; plane < planes_; ++plane) {
      const bool has_imaginary = operands.inputs.size() == 2;
      bool finite = true;
      for (size_t i = 0; i < values_.size(); ++i) {
        const auto part = [&](size_t input) {
          return numeric::load_value<double>(type_, operands.inputs[input],
                                             plane * values_.size() + i);
        };
        values_[i] = {part(0), has_imaginary ? part(1) : 0};
        finite = finite && std::isfinite(values_[i].real) && std::isfinite(values_[i].imaginary);
      }
      // Where infinities meet, and so which results are NaN, depends on the order of the sums.
      if (magnitudes_ || !finite) {
        sum_directly(has_imaginary);
      } else {
        halve_repeatedly();
      }
      for (size_t i = 0; i < rows_ * kept_columns_; ++i) {
        const Complex& result = results_[i / kept_columns_ * columns_ + i % kept_columns_];
        const size_t place = plane * rows_ * kept_columns_ + i;
        store(type_, &result.real, {place, place + 1}, operands.outputs[0]);
        store(type_, &result.imaginary, {place, place + 1}, operands.outputs[1]);
      }
    }
  }

 private:
  /// By the definition.
  void sum_directly(bool has_imaginary) {
    const size_t turn = roots_.size();
    for (size_t i = 0; i < rows_ * kept_columns_; ++i) {
      const size_t row_step = i / kept_columns_ * (turn / rows_);
      const size_t column_step = i % kept_columns_ * (turn / columns_);
      Complex sum;
      for (size_t y = 0; y < rows_; ++y) {
        for (size_t x = 0; x < columns_; ++x) {
          const Complex term =
              weigh(values_[y * columns_ + x],
                    roots_[(y * row_step + x * column_step) & (turn - 1)], has_imaginary);
          sum = {sum.real + term.real, sum.imaginary + term.imaginary};
        }
      }
      results_[i / kept_columns_ * columns_ + i % kept_columns_] = sum;
    }
  }

  Complex weigh(Complex value, Complex root, bool has_imaginary) const {
    if (magnitudes_) {
      // Like every operand of a bound, a factor counts as no smaller than a normal float32.
      const double cosine = std::max(std::abs(root.real), 0x1p-126);
      const double sine = std::max(std::abs(root.imaginary), 0x1p-126);
      return {value.real * cosine + value.imaginary * sine,
              value.real * sine + value.imaginary * cosine};
    }
    if (has_imaginary) return value * root;
    return {value.real * root.real, root.imaginary == 0 ? 0 : value.real * root.imaginary};
  }

  void halve_repeatedly() {
    for (size_t row = 0; row < rows_; ++row)
      transform_line(&values_[row * columns_], 1, columns_, &results_[row], rows_);
    for (size_t column = 0; column < kept_columns_; ++column)
      transform_line(&results_[column * rows_], 1, rows_, &values_[column], columns_);
    values_.swap(results_);
  }

  /// Joins the transforms of the even and the odd values.
  void transform_line(const Complex* values, size_t stride, size_t count, Complex* results,
                      size_t result_stride) const {
    if (count == 1) {
      *results = *values;
      return;
    }
    const size_t half = count / 2;
    Complex* upper = results + half * result_stride;
    transform_line(values, 2 * stride, half, results, result_stride);
    transform_line(values + stride, 2 * stride, half, upper, result_stride);
    for (size_t i = 0; i < half; ++i) {
      const Complex even = results[i * result_stride];
      const Complex odd = upper[i * result_stride] * roots_[i * (roots_.size() / count)];
      results[i * result_stride] = {even.real + odd.real, even.imaginary + odd.imaginary};
      upper[i * result_stride] = {even.real - odd.real, even.imaginary - odd.imaginary};
    }
  }

  bool magnitudes_;
  ElementType type_;
  size_t planes_;
  size_t rows_;
  size_t columns_;
  size_t kept_columns_;
  std::vector<Complex> roots_;
  std::vector<Complex> values_;
  std::vector<Complex> results_;
};

}  // namespace

HostKernel make(const ir::Node& node, const ir::Fourier& fourier) {
  return Transform(node, fourier);
}

}  // namespace npuforge::reference::sums
