#pragma once

#include "targets/vivante/hw/tp_descriptor.h"
#include "targets/vivante/sim/decoded_job.h"
#include "targets/vivante/sim/tp_arithmetic.h"

namespace npuforge::vivante {

/// Walks the job once, and keeps what it did as a short list of strided copies.
DecodedJob decode_job(const TpDescriptor& job, const runtime::SimulatedMemory& memory);

/// The plain twin: moves the values one by one, for a job that `decode_job` accepts. It knows no
/// rings.
void move_plainly(const TpDescriptor& job, const TpFunction& function, const uint8_t* input,
                  uint8_t* output);

}  // namespace npuforge::vivante
