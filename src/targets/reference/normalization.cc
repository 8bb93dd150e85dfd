// Operators that scale each row of the last dimension by a sum over it.
#include <algorithm>
#include <bit>
#include <cmath>

#include "numeric/fixed_point.h"
#include "targets/reference/operators.h"

namespace npuforge::reference {
namespace {

/// One row of a tensor of T.
template <typename T>
struct Row {
  const uint8_t* input;
  uint8_t* output;
  size_t length;

  T operator[](size_t i) const { return base::load<T>(input + i * sizeof(T)); }
  void set(size_t i, auto value) const {
    base::store(output + i * sizeof(T), static_cast<T>(value));
  }
};

template <typename T>
RangeKernel by_row(const ir::Node& node, auto compute) {
  const size_t length = node.input().shape.empty() ? 1 : node.input().shape.back();
  const auto run = [=](const Operands& operands, Range rows) {
    for (size_t row = rows.begin; row < rows.end; ++row) {
      const size_t offset = row * length * sizeof(T);
      compute(Row<T>{operands.inputs[0] + offset, operands.outputs[0] + offset, length});
    }
  };
  return {node.input().elements() / length, run, length};
}

void normalize_floats(Row<float> row) {
  constexpr double kShortest = 1e-6;
  double squares = 0;
  for (size_t i = 0; i < row.length; ++i) squares += double{row[i]} * row[i];
  const double length = std::max(std::sqrt(squares), kShortest);
  for (size_t i = 0; i < row.length; ++i) row.set(i, row[i] / length);
}

}  // namespace

RangeKernel general::make(const ir::Node& node, const ir::L2Normalize& /*normalize*/) {
  if (node.input().type == ElementType::kFloat32) return by_row<float>(node, normalize_floats);
  return by_row<uint8_t>(node, [encoding = node.input().encoding()](Row<uint8_t> row) {
    const auto steps = [&](size_t i) {
      return numeric::value_of_byte(row[i], encoding.type) - encoding.zero_point;
    };
    int64_t squares = 0;
    for (size_t i = 0; i < row.length; ++i) squares += int64_t{steps(i)} * steps(i);
    numeric::Rescale inverse = numeric::reciprocal_root(numeric::saturate_to_int32(squares));
    // The 7 bits of the result come from the shift for int8, and from the value for uint8.
    const bool is_signed = encoding.type == ElementType::kInt8;
    if (is_signed) inverse.shift -= 7;
    for (size_t i = 0; i < row.length; ++i)
      row.set(i, std::clamp(inverse.apply(steps(i) * (is_signed ? 1 : 128)), -128, 127) +
                     (is_signed ? 0 : 128));
  });
}

RangeKernel general::make(const ir::Node& node, const ir::LayerNormalize& normalize) {
  const size_t length = node.input(1).elements();
  const auto run = [=](const Operands& operands, Range rows) {
    const Row<float> gains{operands.inputs[1], nullptr, length};
    const Row<float> biases{operands.inputs[2], nullptr, length};
    for (size_t index = rows.begin; index < rows.end; ++index) {
      const size_t offset = index * length * sizeof(float);
      const Row<float> row{operands.inputs[0] + offset, operands.outputs[0] + offset, length};
      double sum = 0;
      for (size_t i = 0; i < length; ++i) sum += row[i];
      const double mean = normalize.centered ? sum / length : 0;
      double squares = 0;
      for (size_t i = 0; i < length; ++i) squares += (row[i] - mean) * (row[i] - mean);
      const double deviation = std::sqrt(squares / length + normalize.epsilon);
      for (size_t i = 0; i < length; ++i)
        row.set(i, (row[i] - mean) / deviation * gains[i] + biases[i]);
    }
  };
  return {node.input().elements() / length, run, length};
}

RangeKernel softmax_of_int16(const ir::Node& node, const ir::Softmax& softmax) {
  constexpr double kSteps = 65535;
  using Steps = numeric::InterpolatedTable::Steps<double>;
  using Function = std::function<double(double)>;
  constexpr Steps kFraction{2 / kSteps, 0};
  // e^x from -10 to 0, and 1 / (1 + x) from 0 to 1, both in Q0.15.
  const numeric::InterpolatedTable exponential(Steps{10 / kSteps, INT16_MAX}, kFraction,
                                               Function([](double x) { return std::exp(x); }));
  const numeric::InterpolatedTable reciprocal(Steps{1 / kSteps, INT16_MIN}, kFraction,
                                              Function([](double x) { return 1 / (1 + x); }));
  const auto to_argument = numeric::Rescale::from_factor(
      double{node.input().scale()} * softmax.beta / (10 / kSteps), numeric::Rounding::kDouble);
  return by_row<int16_t>(node, [=](Row<int16_t> row) {
    int32_t largest = INT16_MIN;
    for (size_t i = 0; i < row.length; ++i) largest = std::max<int32_t>(largest, row[i]);
    const auto weight = [&](size_t i) -> int64_t {
      return exponential.at(int64_t{to_argument.apply(row[i] - largest)} + INT16_MAX);
    };
    int64_t sum = 0;
    for (size_t i = 0; i < row.length; ++i) sum += weight(i);
    // sum = 2^exponent * (1 + fraction), with 16 bits of fraction.
    const int exponent = static_cast<int>(std::bit_width<uint64_t>(sum)) - 1;
    const int64_t mantissa = ((sum << 17 >> exponent) + 1) >> 1;
    const int64_t inverse = reciprocal.at(mantissa - (1 << 16) + INT16_MIN);
    for (size_t i = 0; i < row.length; ++i)
      row.set(
          i, std::clamp<int64_t>((weight(i) * inverse + (int64_t{1} << (exponent - 1))) >> exponent,
                                 0, INT16_MAX));
  });
}

}  // namespace npuforge::reference
