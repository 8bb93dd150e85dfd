// The part of an application that is set up once.
#pragma once

#include "targets/xdna/compile/layout.h"
#include "targets/xdna/cores/binding.h"
#include "targets/xdna/hw/commands.h"

namespace npuforge::xdna {

/// Locks, rings of descriptors, switches, and last the cores' enable bits.
Configuration configuration_of(const Layout& layout);

/// Each core waits for its inputs before it loads its parameters, so it never sees old ones.
CoreBinding binding_of(const Graph& graph, const Layout& layout);

}  // namespace npuforge::xdna
