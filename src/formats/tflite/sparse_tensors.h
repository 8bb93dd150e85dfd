#pragma once

#include "ir/tensor.h"
#include "tflite_generated.h"

namespace npuforge::tflite {

/// All values of `tensor` in row order, when its constant holds only those that `sparsity` places.
/// The others are stored zeros.
base::SharedBytes densify(const ir::Tensor& tensor, const file::Sparsity& sparsity);

}  // namespace npuforge::tflite
