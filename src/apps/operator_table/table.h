#pragma once

#include <string>

namespace npuforge {

/// The text of docs/operators.md, from the importer's readers and the compilers' limits.
std::string operator_table();

}  // namespace npuforge
