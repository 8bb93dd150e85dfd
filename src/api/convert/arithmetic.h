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

constexpr tosa::NanMode nan_mode(bool ignore_nan) {
  return ignore_nan ? tosa::NanMode::kIgnore : tosa::NanMode::kPropagate;
}

/// The exporter holds uint8 as int8, 128 lower. This is what a stored value of `type` loses.
constexpr int32_t offset_of(ElementType type) { return type == ElementType::kUint8 ? 128 : 0; }

/// TOSA has neither uint8 nor int64.
constexpr ElementType held_type(ElementType type) {
  if (type == ElementType::kUint8) return ElementType::kInt8;
  return type == ElementType::kInt64 ? ElementType::kInt32 : type;
}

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
  Value multiply(const Value& a, double b) { return multiply(a, like(a, b)); }
  Value unary(Op op, const Value& value);
  Value select(const Value& condition, const Value& if_true, const Value& if_false);
  /// Leaves the axis with length 1.
  Value reduce(Op op, const Value& value, size_t axis, bool ignore_nan = false);
  /// A NaN that is ignored becomes `min`.
  Value clamp(const Value& value, double min, double max, bool ignore_nan = true);
  /// [batch, rows, depth] times [batch, depth, columns], of floats.
  Value product(const Value& a, const Value& b);

  /// The stored values of a tensor of `type`, from the form in which it is held. Integers and bools
  /// become int32, the one integer type that all of TOSA's arithmetic takes.
  Value widen(const Value& held, ElementType type);
  /// The way back. Integers wrap.
  Value narrow(const Value& wide, ElementType type);

  Value transpose(const Value& value, const std::vector<int32_t>& permutation);
  /// Adds nothing if that is all of `value`.
  Value slice(const Value& value, const Dimensions& start, const Dimensions& size);
  /// GATHER, of bools too.
  Value gather(const Value& values, const Value& rows);
  /// These positions along one axis.
  Value take(const Value& value, size_t axis, std::span<const int64_t> positions);

  /// `rescales` are one, or one for each channel, all of kDouble or all of kHalfUp.
  Value rescale(const Value& value, Side from, std::span<const numeric::Rescale> rescales, Side to);
  Value rescale(const Value& value, Side from, const numeric::Rescale& rescale, Side to) {
    return this->rescale(value, from, {&rescale, 1}, to);
  }

  /// The elements of `table`, an array of `type`, at the int32 `indices`.
  Value look_up(ElementType type, base::ByteView table, const Value& indices);

 private:
  std::vector<Value> at_equal_rank(std::vector<Value> operands);
};

}  // namespace npuforge::convert
