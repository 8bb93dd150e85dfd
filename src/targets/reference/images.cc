// Pooling and resizing, an output pixel at a time. A double holds all of their integers exactly.
#include <algorithm>
#include <bit>
#include <utility>

#include "targets/reference/operators.h"
#include "targets/reference/wide.h"

namespace npuforge::reference::general {
namespace {

/// [batch, rows, columns, channels]
struct Image {
  explicit Image(const ir::Tensor& tensor)
      : type(tensor.type),
        rows(tensor.shape[1]),
        columns(tensor.shape[2]),
        channels(tensor.shape[3]) {}

  struct Pixel {
    size_t batch;
    int32_t row;
    int32_t column;
  };

  Pixel pixel(size_t index) const {
    return {index / columns / rows, static_cast<int32_t>(index / columns % rows),
            static_cast<int32_t>(index % columns)};
  }
  Range elements(size_t batch, size_t row, size_t column, Range of_channels) const {
    const size_t first = ((batch * rows + row) * columns + column) * channels;
    return {first + of_channels.begin, first + of_channels.end};
  }

  ElementType type;
  size_t rows;
  size_t columns;
  size_t channels;
};

/// `compute(operands, pixel, channels, results)` gives a chunk of one pixel's channels.
RangeKernel by_pixel(const ir::Node& node, size_t taps, const auto& compute) {
  const Image output(node.output());
  const auto run = [output, compute](const Operands& operands, Range pixels) {
    Chunk<double> results;
    for (size_t index = pixels.begin; index < pixels.end; ++index) {
      const Image::Pixel pixel = output.pixel(index);
      for_each_chunk({0, output.channels}, [&](Range channels) {
        compute(operands, pixel, channels, results.data());
        store(output.type, results.data(),
              output.elements(pixel.batch, pixel.row, pixel.column, channels), operands.outputs[0]);
      });
    }
  };
  return {node.output().elements() / output.channels, run, taps * output.channels};
}

/// Multiplies by a reciprocal of 31 bits that is a little too large, so that ties go away from
/// zero.
void divide_integers(const Operands& operands, ElementType type, int64_t count,
                     std::span<double> sums) {
  const int bits = std::bit_width<uint64_t>(count - 1);
  const int64_t reciprocal = (((int64_t{1} << 30) + 1) << bits) / count;
  const int64_t input_zero = zero_point_of(operands, 1, type);
  const int64_t output_zero = zero_point_of(operands, 2, type);
  for (double& sum : sums) {
    const int64_t exact = static_cast<int64_t>(sum) - count * input_zero;
    operands.faults->undefined_unless(std::in_range<int32_t>(exact), "a sum overflows int32");
    const int64_t halves = static_cast<int32_t>(exact) * reciprocal >> (29 + bits);
    sum = static_cast<double>(((halves + 1) >> 1) + output_zero);
  }
}

void finish_average(const Operands& operands, ElementType type, int64_t count,
                    std::span<double> sums) {
  if (!numeric::is_float(type)) return divide_integers(operands, type, count, sums);
  for (double& sum : sums) sum /= static_cast<double>(count);
}

/// The two input positions around an output position, and its distance from the first.
struct Neighbours {
  std::array<size_t, 2> positions;
  int64_t distance;  ///< in steps of 1 / numerator
};

Neighbours neighbours(const ir::Resize& resize, size_t axis, int64_t output, int64_t inputs) {
  const int64_t numerator = resize.numerator[axis];
  // Counted from one position before the input, the place is never negative.
  const int64_t place = output * resize.denominator[axis] + resize.offset[axis] + numerator;
  const auto inside = [&](int64_t position) -> size_t {
    return std::clamp<int64_t>(position, 0, inputs - 1);
  };
  return {{inside(place / numerator - 1), inside(place / numerator)}, place % numerator};
}

}  // namespace

RangeKernel make(const ir::Node& node, const ir::Pool2d& pool) {
  const kernels::Window window = ir::window_over(node.input().shape, pool.size, pool.sliding);
  const Image input(node.input());
  const auto compute = [=](const Operands& operands, Image::Pixel pixel, Range channels,
                           double* results) {
    const auto [top, bottom] = window.rows.covered(pixel.row);
    const auto [left, right] = window.columns.covered(pixel.column);
    const size_t count = channels.size();
    std::fill_n(results, count, pool.average ? 0 : pool.ignore_nan ? NAN : -INFINITY);
    Chunk<double> values;
    for (int64_t row = top; row < bottom; ++row) {
      for (int64_t column = left; column < right; ++column) {
        load(input.type, operands.inputs[0], input.elements(pixel.batch, row, column, channels),
             values.data());
        for (size_t i = 0; i < count; ++i) {
          const double larger =
              replaces(values[i], results[i], false, pool.ignore_nan) ? values[i] : results[i];
          results[i] = pool.average ? results[i] + values[i] : larger;
        }
      }
    }
    if (pool.average)
      finish_average(operands, input.type, (bottom - top) * (right - left), {results, count});
  };
  RangeKernel kernel = by_pixel(node, std::min(window.taps(), window.input_pixels()), compute);
  if (!pool.average || !numeric::is_float(input.type)) return kernel;
  kernel.compute = [type = input.type, run = kernel.compute](const Operands& operands,
                                                             Range pixels) {
    for (const size_t index : {1, 2}) zero_point_of(operands, index, type);
    run(operands, pixels);
  };
  return kernel;
}

RangeKernel make(const ir::Node& node, const ir::Resize& resize) {
  const Image input(node.input());
  const bool is_float = numeric::is_float(input.type);
  const auto compute = [=](const Operands& operands, Image::Pixel pixel, Range channels,
                           double* results) {
    const std::array around{neighbours(resize, 0, pixel.row, input.rows),
                            neighbours(resize, 1, pixel.column, input.columns)};
    const auto load_corner = [&](bool lower, bool right, double* values) {
      load(input.type, operands.inputs[0],
           input.elements(pixel.batch, around[0].positions[lower], around[1].positions[right],
                          channels),
           values);
    };
    if (!resize.bilinear) {
      return load_corner(2 * around[0].distance >= resize.numerator[0],
                         2 * around[1].distance >= resize.numerator[1], results);
    }
    const auto weight = [&](size_t axis, bool second) {
      const double whole = is_float ? 1 : resize.numerator[axis];
      const double part =
          whole * static_cast<double>(around[axis].distance) / resize.numerator[axis];
      return second ? part : whole - part;
    };
    std::fill_n(results, channels.size(), -0.0);
    Chunk<double> values;
    for (const bool lower : {false, true}) {
      for (const bool right : {false, true}) {
        load_corner(lower, right, values.data());
        const double vertical = weight(0, lower);
        const double horizontal = weight(1, right);
        for (size_t i = 0; i < channels.size(); ++i)
          results[i] += values[i] * vertical * horizontal;
      }
    }
  };
  return by_pixel(node, resize.bilinear ? 4 : 1, compute);
}

}  // namespace npuforge::reference::general
