// What the subcommands do with a vendor's .nb file.
#pragma once

#include "apps/cli/commands.h"
#include "npuforge/program.h"

namespace npuforge::cli {

/// Whether --start-at or --stop-at is given.
bool chooses_layers(const Arguments& arguments);

/// For a choice of layers from something that lacks the signature of a .nb file.
[[noreturn]] void refuse_layers(const Arguments& arguments);

/// Says on stderr what the inputs stand for, if it starts after the first layer unasked.
Program load_nb(const Arguments& arguments);

/// Both take the whole file, whether it can run or not.
void inspect_nb(const Arguments& arguments);
void disasm_nb(const Arguments& arguments);

}  // namespace npuforge::cli
