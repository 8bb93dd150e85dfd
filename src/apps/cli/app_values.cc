#include "apps/cli/app_values.h"

#include <fmt/core.h>

#include <cmath>

namespace npuforge::cli {

std::string text_of_value(std::string_view type, std::optional<double> value) {
  if (!value) return "none";
  if (type == "float32") return fmt::format("{}", static_cast<float>(*value));
  return fmt::format("{}", *value);
}

Json json_of_value(std::string_view type, std::optional<double> value) {
  if (!value) return nullptr;
  if (!std::isfinite(*value)) return text_of_value(type, value);
  const bool is_integer = type.find("float") == type.npos && *value == std::trunc(*value) &&
                          std::abs(*value) <= UINT32_MAX;
  return is_integer ? Json(static_cast<int64_t>(*value)) : Json(*value);
}

}  // namespace npuforge::cli
