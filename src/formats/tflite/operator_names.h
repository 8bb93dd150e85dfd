#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace npuforge::tflite {

/// TFLite's name for an operator code, "BUILTIN_<code>" for one that is newer than our list, or
/// "custom <name>".
std::string operator_type(int32_t code, std::string_view custom_name);

/// A name from a model, cut to a sane length and safe to print.
std::string printable_name(std::string_view name);

}  // namespace npuforge::tflite
