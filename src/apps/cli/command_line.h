#pragma once

#include <optional>

#include "apps/cli/commands.h"

namespace npuforge::cli {

/// Nothing if it has printed the help or the version that was asked for. An Error for bad usage.
std::optional<Arguments> parse_command_line(int count, char** words);

}  // namespace npuforge::cli
