#include "numeric/scalar.h"

#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "numeric/element_type.h"
#include "numeric/values.h"

namespace npuforge::numeric {
namespace {

using enum ElementType;

/// The first name of each type is the usual one. Plain `char` is signed on the cores, and `long`
/// is left out because it is wider on the host than there.
constexpr std::pair<std::string_view, ElementType> kCNames[] = {
    {"bool", kBool},
    {"_bool", kBool},
    {"uint8_t", kUint8},
    {"unsigned char", kUint8},
    {"int8_t", kInt8},
    {"signed char", kInt8},
    {"char", kInt8},
    {"uint16_t", kUint16},
    {"unsigned short", kUint16},
    {"unsigned short int", kUint16},
    {"int16_t", kInt16},
    {"short", kInt16},
    {"short int", kInt16},
    {"signed short", kInt16},
    {"signed short int", kInt16},
    {"uint32_t", kUint32},
    {"unsigned", kUint32},
    {"unsigned int", kUint32},
    {"int32_t", kInt32},
    {"int", kInt32},
    {"signed", kInt32},
    {"signed int", kInt32},
    {"float", kFloat32},
    {"float32_t", kFloat32},
    {"bfloat16", kBfloat16},
    {"bfloat16_t", kBfloat16},
    {"__bf16", kBfloat16},
    {"bf16", kBfloat16},
    {"float16", kFloat16},
    {"float16_t", kFloat16},
    {"_float16", kFloat16},
    {"__fp16", kFloat16},
    {"half", kFloat16},
};

/// In lower case, with single spaces between words and none around.
std::string tidy(std::string_view text) {
  std::string result;
  for (const char character : text) {
    if (std::isspace(static_cast<unsigned char>(character)) == 0) {
      result += static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
    } else if (!result.empty() && result.back() != ' ') {
      result += ' ';
    }
  }
  if (result.ends_with(' ')) result.pop_back();
  return result;
}

void expect_scalar_type(ElementType type) {
  if (is_scalar_type(type)) return;
  base::reject(
      "{} cannot be a parameter's type; choose bool, an integer of 8, 16 or 32 bits, float32, "
      "bfloat16 or float16",
      name_of(type));
}

double value_of(ElementType type, uint32_t word) {
  if (type == kBool) return (word & 0xFF) != 0;
  return load_value<double>(type, reinterpret_cast<const uint8_t*>(&word));
}

uint32_t encode_float(ElementType type, double value) {
  uint32_t word = 0;
  store_values(type, &value, 1, reinterpret_cast<uint8_t*>(&word));
  if (std::isfinite(value) && std::isinf(value_of(type, word))) {
    base::reject("{} is out of range for {}, whose largest magnitude is {:g}", value, name_of(type),
                 std::abs(value_of(type, word - 1)));
  }
  return word;
}

uint32_t encode_integer(ElementType type, double value) {
  if (value != std::trunc(value))
    base::reject("{} is not a whole number, which {} needs", value, name_of(type));
  const auto [lowest, highest] = range_of(type);
  if (value < static_cast<double>(lowest) || value > static_cast<double>(highest)) {
    base::reject("{} is out of range for {}, which holds {} to {}", value, name_of(type), lowest,
                 highest);
  }
  return static_cast<uint32_t>(static_cast<int64_t>(value));
}

}  // namespace

bool is_scalar_type(ElementType type) { return !c_name_of(type).empty(); }

std::optional<ElementType> scalar_type_named(std::string_view name) {
  const std::string tidied = tidy(name);
  std::string_view bare = tidied;
  for (const std::string_view prefix : {"const ", "volatile ", "::", "std::", "npuforge::"})
    if (bare.starts_with(prefix)) bare.remove_prefix(prefix.size());
  if (bare.ends_with(" const")) bare.remove_suffix(std::string_view(" const").size());

  for (const auto& [c_name, type] : kCNames)
    if (c_name == bare) return type;
  const std::optional<ElementType> type = element_type_named(bare);
  return type && is_scalar_type(*type) ? type : std::nullopt;
}

std::string_view c_name_of(ElementType type) {
  for (const auto& [name, named_type] : kCNames)
    if (named_type == type) return name;
  return {};
}

Scalar Scalar::of(ElementType type, double value) {
  expect_scalar_type(type);
  return {type, is_float(type) ? encode_float(type, value) : encode_integer(type, value)};
}

Scalar Scalar::parse(ElementType type, std::string_view text) {
  const std::string tidied = tidy(text);
  if (tidied == "true" || tidied == "false") return of(type, tidied == "true");

  std::string_view digits = tidied;
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  const bool hexadecimal = digits.starts_with("0x");
  if (hexadecimal) digits.remove_prefix(2);
  if (hexadecimal && is_float(type) && digits.find('p') == std::string_view::npos) {
    base::reject("{} could be a number or the bits of a {}; write the number in decimal",
                 base::printable(text), name_of(type));
  }

  // As in C: 2.5f.
  if (!hexadecimal && digits.ends_with('f') && !digits.ends_with("inf")) digits.remove_suffix(1);

  double value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(
      digits.data(), end, value, hexadecimal ? std::chars_format::hex : std::chars_format::general);
  if (error == std::errc::invalid_argument || stop != end || digits.starts_with('-')) {
    base::reject("'{}' is not a number, which {} needs{}", base::printable(text), name_of(type),
                 tidied.find(',') == std::string::npos ? "" : "; the decimal mark is a point");
  }
  if (error != std::errc())
    base::reject("{} is out of range for {}", base::printable(text), name_of(type));
  return of(type, negative ? -value : value);
}

Scalar Scalar::from_word(ElementType type, uint32_t word) {
  expect_scalar_type(type);
  return {type, word};
}

double Scalar::value() const { return value_of(type_, word_); }

std::string Scalar::to_string() const {
  if (type_ == kBool) return value() != 0 ? "true" : "false";
  if (type_ == kFloat32) return fmt::format("{}", static_cast<float>(value()));
  return fmt::format("{}", value());
}

}  // namespace npuforge::numeric
