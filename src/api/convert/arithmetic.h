// TOSA's operators as expressions, each with the type and shape of its result worked out.
#pragma once

#include "formats/tosa/builder.h"
#include "numeric/rescale.h"

namespace npuforge::convert {

using tosa::Op;
using tosa::Value;

/// One side of a RESCALE.
struct Side {
  ElementType type = ElementType::kInt32;
  int32_t zero_point = 0;
  bool is_unsigned = false;  ///< the int8 holds the bits of a uint8
};

constexpr numeric::Rescale kUnitRescale{1 << 30, 30};

class Arithmetic : public tosa::Builder {
 public:
  using Builder::Builder;

  /// A constant that broadcasts against `tensor`, of its type.
  Value like(const Value& tensor, double value);

  /// Broadcasts as NumPy does. `op` is not MUL.
  Value binary(Op op, const Value& a, const Value& b, const tosa::Attributes& attributes = {});
  Value binary(Op op, const Value& a, double b) { return binary(op, a, like(a, b)); }
  /// Integers are shifted right afterwards, with ties toward plus infinity.
  Value multiply(const Value& a, const Value& b, int shift = 0);
  Value unary(Op op, const Value& value);
  /// Leaves the axis with length 1.
  Value reduce(Op op, const Value& value, size_t axis);
  /// A NaN becomes `min`.
  Value clamp(const Value& value, double min, double max);

  /// `rescales` are one, or one for each channel, all of kDouble or all of kHalfUp.
  Value rescale(const Value& value, Side from, std::span<const numeric::Rescale> rescales, Side to);
  Value rescale(const Value& value, Side from, const numeric::Rescale& rescale, Side to) {
    return this->rescale(value, from, {&rescale, 1}, to);
  }

  /// The elements of `table`, an array of `type`, at the int32 `indices`.
  Value look_up(ElementType type, base::ByteView table, const Value& indices);

 private:
  std::vector<Value> at_equal_rank(const Value& a, const Value& b);
};

}  // namespace npuforge::convert
