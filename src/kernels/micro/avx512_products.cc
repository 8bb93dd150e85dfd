#include "kernels/micro/avx512.h"
#include "kernels/micro/product_loops.h"

namespace npuforge::kernels {

const ProductKernels kAvx512ProductKernels = ProductLoopsOf<Avx512>::kTable;

}  // namespace npuforge::kernels
