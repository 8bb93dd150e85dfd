#pragma once

#include <vector>

#include "base/bytes.h"
#include "kernels/planar_convolution.h"
#include "targets/vivante/hw/chip.h"
#include "targets/vivante/hw/nn_descriptor.h"

namespace npuforge::vivante {

/// The job's kernels, in no particular order, with the bias as stored and the weights less their
/// zero point. Planes that hold only zeros are left out. `buffer` runs to the end of its
/// allocation.
std::vector<kernels::PlanarFilter> decode_coefficients(base::ByteView buffer,
                                                       const NnDescriptor& job, const Chip& chip);

}  // namespace npuforge::vivante
