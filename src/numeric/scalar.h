// A number of a declared type in a 32-bit word, as a core receives it in a register.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "npuforge/element_type.h"

namespace npuforge::numeric {

/// bool, the integers of 8, 16 and 32 bits, float32, bfloat16 and float16.
bool is_scalar_type(ElementType type);

/// From NumPy's name or C's: "uint8", "const uint8_t", "unsigned char", "float", "bfloat16".
/// Nothing for any type that is no scalar type.
std::optional<ElementType> scalar_type_named(std::string_view name);

/// How a scalar type is spelled in a kernel's signature: "uint8_t", "float", "bfloat16".
std::string_view c_name_of(ElementType type);

/// Signed integers are sign-extended; everything else is its bits, zero-extended. A double holds
/// every value exactly. Errors name the value and the type.
class Scalar {
 public:
  /// The int32 0.
  Scalar() = default;

  /// Floats are rounded once, to nearest with ties to even. It is an Error to give an integer a
  /// fraction, or any type a finite value beyond its range.
  static Scalar of(ElementType type, double value);

  /// The same for "2.5", "-3", "1e-3", "0xFF", "inf", "true".
  static Scalar parse(ElementType type, std::string_view text);

  /// Keeps all of `word`, though the value is that of the type's low bits.
  static Scalar from_word(ElementType type, uint32_t word);

  ElementType type() const { return type_; }
  uint32_t word() const { return word_; }
  double value() const;

  /// Text that parses to the same value.
  std::string to_string() const;

  bool operator==(const Scalar&) const = default;

 private:
  Scalar(ElementType type, uint32_t word) : type_(type), word_(word) {}

  ElementType type_ = ElementType::kInt32;
  uint32_t word_ = 0;
};

}  // namespace npuforge::numeric
