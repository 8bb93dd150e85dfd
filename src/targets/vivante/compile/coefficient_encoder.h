// Deals a job's kernels to the cores and writes them in a format of hw/coefficient_format.h.
#pragma once

#include <cstdint>
#include <vector>

#include "targets/vivante/compile/nn_job.h"

namespace npuforge::vivante {

struct Coefficients {
  std::vector<uint8_t> bytes;
  int64_t cached_bytes = 0;  ///< the SRAM that holding them all would take
};

/// In the chip's format.
Coefficients encode_coefficients(const KernelBank& bank, const NnDescriptor& job, const Chip& chip);

/// With the run-length width that makes them smallest.
Coefficients encode_plain_coefficients(const KernelBank& bank, const NnDescriptor& job,
                                       const Chip& chip);

}  // namespace npuforge::vivante
