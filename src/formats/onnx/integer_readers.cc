// Sums of products of stored integers, as dynamic quantisation makes them.
#include <algorithm>

#include "formats/onnx/window.h"

namespace npuforge::onnx {
namespace {

using enum ElementType;

Value bytes_at(const Call& call, size_t index) {
  Value value = call.input(index);
  if (!numeric::is_8_bit(value.type)) base::reject("'{}' must have 8 bits", value.name);
  return value;
}

/// The zero point of the input at `index`. A list of equal ones counts as one.
Value zero_point_of(const Call& call, size_t index) {
  if (!call.has_input(index + 2)) return scalar_like(call.input(index), 0);
  Value list = bytes_at(call, index + 2);
  if (!list.is_constant()) return list;
  const auto [least, most] = std::ranges::minmax(reals_in(list));
  return least == most ? scalar_like(list, least) : list;
}

/// The input at `index` less its zero points, which run along `axis` if they are a list.
Value centered(const Call& call, size_t index, int32_t axis) {
  const Value stored = bytes_at(call, index);
  Value zero_point = convert(zero_point_of(call, index), kInt16);
  if (zero_point.rank() == 1 && zero_point.count() > 1)
    zero_point = along(zero_point, stored.axis(axis), stored.rank());
  return convert(stored, kInt16) - zero_point;
}

/// uint8 less 128, since a Graph multiplies only signed numbers.
Value as_signed(const Value& value) {
  if (value.type == kInt8) return value;
  return operate(ir::Map{}, {value, convert(counting(value, 256) + -128, kInt8)}, kInt8);
}

struct Operands {
  Value left;
  Value right;
  ZeroPoints zero_points;
};

/// Lists of zero points run along these axes. They take 16 bits, which is far slower.
Operands operands_of(const Call& call, int32_t left_axis, int32_t right_axis) {
  const Value left_zero = zero_point_of(call, 0);
  const Value right_zero = zero_point_of(call, 1);
  if (left_zero.count() != 1 || right_zero.count() != 1)
    return {centered(call, 0, left_axis), centered(call, 1, right_axis)};
  return {as_signed(bytes_at(call, 0)), as_signed(bytes_at(call, 1)),
          std::array{as_signed(left_zero), as_signed(right_zero)}};
}

Value read_integer_product(Call& call) {
  const auto [left, right, zero_points] = operands_of(call, -2, -1);
  return multiply_matrices(left, right, zero_points);
}

Value read_integer_convolution(Call& call) {
  const auto [image, weights, zero_points] = operands_of(call, 1, 0);
  return convolve(call, image, weights, {}, zero_points);
}

constexpr NamedReader kReaders[] = {
    {"ConvInteger", read_integer_convolution},
    {"MatMulInteger", read_integer_product},
};

}  // namespace

std::span<const NamedReader> integer_readers() { return kReaders; }

}  // namespace npuforge::onnx
