#include "numeric/element_type.h"

#include <algorithm>
#include <array>

#include "numeric/values.h"

namespace npuforge {

std::string_view name_of(ElementType type) { return numeric::traits_of(type).name; }

size_t size_of(ElementType type) { return numeric::traits_of(type).bytes; }

namespace numeric {
namespace {

/// In the order of the enumeration.
constexpr auto kTypes = std::to_array<TypeTraits>({
    {ElementType::kBool, "bool", Category::kBool, 1, 1},
    {ElementType::kUint8, "uint8", Category::kUnsigned, 1, 8},
    {ElementType::kInt8, "int8", Category::kSigned, 1, 8},
    {ElementType::kUint16, "uint16", Category::kUnsigned, 2, 16},
    {ElementType::kInt16, "int16", Category::kSigned, 2, 16},
    {ElementType::kUint32, "uint32", Category::kUnsigned, 4, 32},
    {ElementType::kInt32, "int32", Category::kSigned, 4, 32},
    {ElementType::kUint64, "uint64", Category::kUnsigned, 8, 64},
    {ElementType::kInt64, "int64", Category::kSigned, 8, 64},
    {ElementType::kFloat16, "float16", Category::kFloat, 2, 16},
    {ElementType::kFloat32, "float32", Category::kFloat, 4, 32},
    {ElementType::kFloat64, "float64", Category::kFloat, 8, 64},
    {ElementType::kBfloat16, "bfloat16", Category::kFloat, 2, 16},
    {ElementType::kFloat8E4m3, "float8_e4m3fn", Category::kFloat, 1, 8},
    {ElementType::kFloat8E5m2, "float8_e5m2", Category::kFloat, 1, 8},
    {ElementType::kInt4, "int4", Category::kSigned, 1, 4},
    {ElementType::kInt48, "int48", Category::kSigned, 8, 48},
});

}  // namespace

std::span<const TypeTraits> element_types() { return kTypes; }

const TypeTraits& traits_of(ElementType type) { return kTypes.at(static_cast<size_t>(type)); }

std::optional<ElementType> element_type_named(std::string_view name) {
  for (const TypeTraits& traits : kTypes) {
    if (traits.name == name) return traits.type;
  }
  return std::nullopt;
}

bool is_float(ElementType type) { return traits_of(type).category == Category::kFloat; }

IntegerRange range_of(ElementType type) {
  const TypeTraits& traits = traits_of(type);
  const bool is_signed = traits.category == Category::kSigned;
  const int64_t highest = INT64_MAX >> (63 - std::min(traits.bits - is_signed, 63));
  return {is_signed ? ~highest : 0, highest};
}

double load_as_double(const uint8_t* address, ElementType type) {
  double value = 0;
  load_values(type, address, 1, &value);
  return value;
}

}  // namespace numeric
}  // namespace npuforge
