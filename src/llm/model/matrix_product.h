// All that the forward pass asks of its weights. An NPU takes over by implementing these two.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "base/thread_pool.h"
#include "kernels/language/language_kernels.h"
#include "llm/pack/matrix.h"

namespace npuforge::llm {

class MatrixProduct {
 public:
  virtual ~MatrixProduct() = default;

  /// output[token][row] = the sum over the columns of W[row][column] * input[token][column].
  /// Neither array has gaps. A token's result must not depend on the other tokens.
  virtual void multiply(const float* input, size_t tokens, float* output) = 0;
};

class MatrixEngine {
 public:
  virtual ~MatrixEngine() = default;

  /// W is `parts`, which are equally wide, one below another: projections of one input are one
  /// product. The engine and the parts' Pack outlive the result.
  ///
  /// The first `sensitive_parts` are queries and keys. The softmax magnifies their errors, so for
  /// them the input should keep more than 8 bits.
  virtual std::unique_ptr<MatrixProduct> prepare(std::span<const Matrix> parts,
                                                 size_t sensitive_parts) = 0;
};

/// Decodes the weights in every product, and multiplies in float32.
std::unique_ptr<MatrixEngine> make_plain_engine(base::ThreadPool& pool);

/// One such product, for the matrices that another engine cannot hold.
std::unique_ptr<MatrixProduct> make_plain_product(base::ThreadPool& pool,
                                                  std::span<const Matrix> parts);

/// Copies the weights into panels, and multiplies them by activations of 8 bits. `file` is
/// where they lie, or empty: its pages are given back as they are copied.
std::unique_ptr<MatrixEngine> make_panel_engine(base::ThreadPool& pool,
                                                const kernels::LanguageKernels& kernels,
                                                const base::SharedBytes& file);

}  // namespace npuforge::llm
