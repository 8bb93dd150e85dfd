#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace npuforge {

enum class ElementType : uint8_t {
  kBool,
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kUint32,
  kInt32,
  kUint64,
  kInt64,
  kFloat16,
  kFloat32,
  kFloat64,
  kBfloat16,
  kFloat8E4m3,  ///< without infinities; the largest value is 448
  kFloat8E5m2,
  kInt4,   ///< held in one byte, sign-extended
  kInt48,  ///< held in eight bytes, sign-extended
};

/// The name in NumPy or ml_dtypes: "uint8", "float32", "float8_e4m3fn".
std::string_view name_of(ElementType type);

/// Bytes per element.
size_t size_of(ElementType type);

}  // namespace npuforge
