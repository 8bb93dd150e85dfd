// The floating-point micro-kernels in plain C++.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/bytes.h"
#include "kernels/micro/float_loops.h"
#include "numeric/float16.h"

namespace npuforge::kernels {
namespace {

void widen_halves(ByteRows halves, Extent extent, float* values, size_t stride) {
  for (size_t row = 0; row < extent.rows; ++row) {
    for (size_t column = 0; column < extent.columns; ++column) {
      values[row * stride + column] = numeric::from_float16(
          base::load<uint16_t>(halves.data + row * halves.stride + 2 * column));
    }
  }
}

void narrow_to_halves(const float* values, size_t stride, size_t groups, uint8_t* halves) {
  for (size_t i = 0; i < groups * kLanes; ++i)
    base::store(halves + 2 * i, numeric::to_float16(values[i / kLanes * stride + i % kLanes]));
}

void widen_to_sums(const uint8_t* bytes, size_t rows, int32_t* sums) {
  for (size_t i = 0; i < rows * kPanelColumns; ++i) sums[i] = (bytes[i] ^ 0x80) - 0x80;
}

/// Widening is dear here, so a stretch of a panel is widened once for all rows.
void multiply_panel(const FloatProduct& product, const uint16_t* right, float* all_sums) {
  constexpr size_t kStretch = 128;
  std::fill_n(all_sums, product.extent.rows * kPanelColumns, 0);
  for (size_t first = 0; first < product.depth; first += kStretch) {
    const size_t steps = std::min(kStretch, product.depth - first);
    float weights[kStretch * kPanelColumns];
    std::transform(right + first * kPanelColumns, right + (first + steps) * kPanelColumns, weights,
                   product.bfloat ? numeric::from_bfloat16 : numeric::from_float16);
    for (size_t row = 0; row < product.extent.rows; ++row) {
      float sums[kPanelColumns];
      std::memcpy(sums, all_sums + row * kPanelColumns, sizeof sums);
      for (size_t i = 0; i < steps; ++i) {
        const float left = product.left[row * product.left_stride + first + i];
        for (size_t column = 0; column < kPanelColumns; ++column)
          sums[column] += left * weights[i * kPanelColumns + column];
      }
      std::memcpy(all_sums + row * kPanelColumns, sums, sizeof sums);
    }
  }
}

void multiply(const FloatProduct& product) {
  for (size_t column = 0; column < product.extent.columns; column += kPanelColumns) {
    multiply_panel(product, product.right + column * product.depth,
                   product.sums + column * product.extent.rows);
  }
}

/// Enough for FloatLoops::combine.
struct Math {
  using Vector [[gnu::vector_size(16)]] = float;
  static constexpr size_t kRows = 1;
  static constexpr size_t kVectors = 2;
};

void stencil(const FloatStencil& job) {
  for (size_t group = 0; group < job.groups; ++group) {
    float sums[kLanes] = {};
    for (size_t term = 0; term < job.terms; ++term) {
      const float* source = job.source + group * job.source_step + job.offsets[term];
      for (size_t lane = 0; lane < kLanes; ++lane)
        sums[lane] += source[lane] * job.weights[term * kLanes + lane];
    }
    std::memcpy(job.sums + group * job.sums_step, sums, sizeof sums);
  }
}

void interpolate(const Interpolation& function, size_t rows, float* values) {
  const auto reach = static_cast<float>(function.intervals);
  for (size_t i = 0; i < rows * kPanelColumns; ++i) {
    const float value = values[i] > -0x1p31F ? std::min(values[i], 0x1p31F) : -0x1p31F;
    const bool below = value < function.middle;
    const Interpolation::Side& side = below ? function.below : function.above;
    const float inside = std::clamp(value, function.below.end, function.above.end);
    const float position = (inside - function.middle) * side.intervals_per_unit;
    const float interval = std::clamp(std::floor(position), -reach, reach - 1);
    const int16_t* pair =
        function.entries + function.intervals + static_cast<int32_t>(interval) + (below ? 0 : 1);
    const float first = pair[0];
    values[i] = first + (pair[1] - first) * (position - interval) + (value - inside) * side.slope;
  }
}

/// Beside 1.5 * 2^52 a double's last bit is worth 1, so the addition rounds.
double nearest(double value) { return value + 0x1.8p52 - 0x1.8p52; }

void rescale(const DoubleRescale& job, const int32_t* sums, const uint8_t* addends, size_t rows,
             uint8_t* bytes) {
  const DoubleRescale::Columns& columns = *job.columns;
  const auto bound = [&](double value) { return std::clamp<double>(value, job.least, job.most); };
  for (size_t i = 0; i < rows * kPanelColumns; ++i) {
    const size_t column = i % kPanelColumns;
    double value =
        nearest((static_cast<double>(sums[i]) + columns.biases[column]) * columns.first[column]);
    if (addends) {
      const double addend = static_cast<int8_t>(addends[i]);
      value = bound(value) + nearest((addend + job.addend_offset) * job.addend_factor);
    }
    value = nearest(value * job.second);
    value =
        job.table ? job.table[static_cast<size_t>(bound(value) - job.least)] : value + job.offset;
    bytes[i] = static_cast<int8_t>(
        std::clamp<double>(value, columns.lowest[column], columns.highest[column]));
  }
}

}  // namespace

const FloatKernels kPortableFloatKernels{widen_halves, narrow_to_halves, widen_to_sums,
                                         multiply,     stencil,          FloatLoops<Math>::combine,
                                         interpolate,  rescale};

}  // namespace npuforge::kernels
