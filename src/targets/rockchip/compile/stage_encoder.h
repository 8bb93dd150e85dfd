#pragma once

#include "targets/rockchip/compile/work.h"

namespace npuforge::rockchip::compile {

/// Sets the registers of BS, BN, EW, the table and the output converter, and those with which
/// DPU_RDMA fetches their operands, though not where an operand of each pixel lies. `type` is the
/// precision of the processing.
void encode_stages(const Stages& stages, Precision type, Registers& task);

/// Whether any stage needs DPU_RDMA.
bool fetches_operands(const Stages& stages);

}  // namespace npuforge::rockchip::compile
