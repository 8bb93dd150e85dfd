#pragma once

#include <string>

namespace npuforge {

/// The text of docs/operators.md, from the importer's readers and the compilers' limits.
std::string operator_table();

/// Its part about the RK3588.
std::string rockchip_section();

}  // namespace npuforge
