#include "kernels/micro/neon.h"
#include "kernels/micro/product_loops.h"

namespace npuforge::kernels {

const ProductKernels kNeonProductKernels = ProductLoopsOf<Neon>::kTable;

}  // namespace npuforge::kernels
