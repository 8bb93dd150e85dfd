#include "ir/zero_points.h"

namespace npuforge::ir {

ElementType as_unsigned_if(bool is_unsigned, ElementType type) {
  if (!is_unsigned) return type;
  return type == ElementType::kInt8 ? ElementType::kUint8 : ElementType::kUint16;
}

std::optional<int32_t> load_zero_point(ElementType type, const uint8_t* stored) {
  const double value = numeric::load_as_double(stored, type);
  if (value == 0 || numeric::is_8_bit(type) || (type == ElementType::kUint16 && value == 0x8000))
    return static_cast<int32_t>(value);
  return std::nullopt;
}

}  // namespace npuforge::ir
