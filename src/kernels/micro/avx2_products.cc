#include "kernels/micro/avx2_vectors.h"
#include "kernels/micro/product_loops.h"

namespace npuforge::kernels {

const ProductKernels kAvx2ProductKernels = ProductLoopsOf<Avx2>::kTable;

}  // namespace npuforge::kernels
