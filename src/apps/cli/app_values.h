// How the commands show the value of a run-time parameter. `type` is a name such as "float32".
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "apps/cli/report.h"

namespace npuforge::cli {

/// The shortest text that gives the parameter's word.
std::string text_of_value(std::string_view type, std::optional<double> value);

/// JSON has no infinity and no NaN, so those are strings.
Json json_of_value(std::string_view type, std::optional<double> value);

}  // namespace npuforge::cli
