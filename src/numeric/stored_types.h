// The C++ type that holds each element type. Private to this folder.
#pragma once

#include "numeric/element_type.h"
#include "numeric/float16.h"
#include "numeric/float8.h"

namespace npuforge::numeric {

template <typename Bits, float (*kWiden)(Bits), Bits (*kNarrow)(float)>
struct SmallFloat {
  Bits bits;

  SmallFloat() = default;
  explicit SmallFloat(float value) : bits(kNarrow(value)) {}
  explicit operator float() const { return kWiden(bits); }
};

/// Calls `body` with a value of the C++ type that holds `type`.
template <typename Body>
void with_type(ElementType type, Body body) {
  using enum ElementType;
  // clang-format off
  switch (type) {
    case kBool:
    case kUint8: return body(uint8_t{});
    case kInt4:
    case kInt8: return body(int8_t{});
    case kUint16: return body(uint16_t{});
    case kInt16: return body(int16_t{});
    case kUint32: return body(uint32_t{});
    case kInt32: return body(int32_t{});
    case kUint64: return body(uint64_t{});
    case kInt48:
    case kInt64: return body(int64_t{});
    case kFloat8E4m3: return body(SmallFloat<uint8_t, from_float8_e4m3, to_float8_e4m3>{});
    case kFloat8E5m2: return body(SmallFloat<uint8_t, from_float8_e5m2, to_float8_e5m2>{});
    case kFloat16: return body(SmallFloat<uint16_t, from_float16, to_float16>{});
    case kBfloat16: return body(SmallFloat<uint16_t, from_bfloat16, to_bfloat16>{});
    case kFloat32: return body(float{});
    case kFloat64: return body(double{});
  }
  // clang-format on
}

}  // namespace npuforge::numeric
