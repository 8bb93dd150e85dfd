// From a tile to the registers of its task. Every task writes all registers of its units, since a
// bank holds whatever an earlier task or process left there.
#pragma once

#include "targets/rockchip/compile/tiling.h"

namespace npuforge::rockchip::compile {

/// An Error, which names the field, if a value does not fit.
Registers encode(const Tile& tile);

/// The task that must come before those that apply `table`, on the same core and in the same job.
/// It copies the atom at `scratch` onto itself.
Registers encode_table_load(std::shared_ptr<const Table> table, Address scratch);

}  // namespace npuforge::rockchip::compile
