// Left to itself, GCC loads the values of all rows first, and a tile's sums no longer fit the
// registers.
#ifndef __clang__
#pragma GCC optimize("no-schedule-insns")
#endif

#include "kernels/micro/neon.h"
#include "kernels/micro/product_loops.h"

namespace npuforge::kernels {

const ProductKernels kNeonProductKernels = ProductLoopsOf<Neon>::kTable;

}  // namespace npuforge::kernels
