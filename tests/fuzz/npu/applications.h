// What the fuzzers of XDNA share.
#pragma once

#include "base/bytes.h"
#include "targets/xdna/cores/binding.h"
#include "targets/xdna/hw/commands.h"

namespace npuforge::fuzz {

/// Corrects the checksums of every PDI and CDO in `bytes` that is laid out as ours are.
void reseal(base::ByteSpan bytes);

/// Calls the application twice on the simulator, which gives up early. Each buffer ends where the
/// sequence is said to stop using it.
void try_application(const xdna::Configuration& configuration, int columns,
                     const xdna::CoreBinding& binding, const xdna::CommandList& commands);

}  // namespace npuforge::fuzz
