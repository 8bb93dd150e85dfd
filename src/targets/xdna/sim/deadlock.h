// Why an array that is at rest cannot go on.
#pragma once

#include <string>

#include "targets/xdna/sim/machine.h"

namespace npuforge::xdna {

/// What `channel` waits for, then what those wait for that could end its wait, and so on: clauses
/// joined by "; ". The cause is usually the last.
std::string explain_wait(const Partition& partition, const Actors& actors,
                         const ChannelId& channel);

/// A clause for each core and each busy channel, with "; " before it.
std::string explain_all_waits(const Partition& partition, const Actors& actors);

}  // namespace npuforge::xdna
