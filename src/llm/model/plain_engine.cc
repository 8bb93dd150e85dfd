#include <algorithm>
#include <numeric>
#include <vector>

#include "base/arithmetic.h"
#include "llm/model/matrix_product.h"

namespace npuforge::llm {
namespace {

/// Several sums round less than one, and the compiler can keep them in vectors.
float dot(const float* a, const float* b, size_t count) {
  constexpr size_t kSums = 8;
  float sums[kSums] = {};
  size_t i = 0;
  for (; i + kSums <= count; i += kSums) {
#pragma GCC unroll 8
    for (size_t j = 0; j < kSums; ++j) sums[j] += a[i + j] * b[i + j];
  }
  return std::inner_product(a + i, a + count, b + i, std::accumulate(sums, sums + kSums, 0.F));
}

class PlainProduct : public MatrixProduct {
 public:
  PlainProduct(base::ThreadPool& pool, std::span<const Matrix> parts)
      : pool_(pool), parts_(parts.begin(), parts.end()) {
    for (const Matrix& part : parts) rows_ += part.rows;
  }

  void multiply(const float* input, size_t tokens, float* output) override {
    const size_t columns = parts_.front().columns;
    std::vector<float> bands(pool_.threads() * kBandRows * columns);
    for (const Matrix& part : parts_) {
      pool_.parallel_for(
          base::ceil_div<size_t>(part.rows, kBandRows), [&](size_t band, int worker) {
            const size_t first = band * kBandRows;
            const size_t rows = std::min<size_t>(kBandRows, part.rows - first);
            float* weights = &bands[worker * kBandRows * columns];
            decode_rows(part, static_cast<int64_t>(first), {weights, rows * columns});
            for (size_t token = 0; token < tokens; ++token) {
              for (size_t row = 0; row < rows; ++row) {
                output[token * rows_ + first + row] =
                    dot(weights + row * columns, input + token * columns, columns);
              }
            }
          });
      output += part.rows;
    }
  }

 private:
  base::ThreadPool& pool_;
  std::vector<Matrix> parts_;
  size_t rows_ = 0;
};

class PlainEngine : public MatrixEngine {
 public:
  explicit PlainEngine(base::ThreadPool& pool) : pool_(pool) {}

  std::unique_ptr<MatrixProduct> prepare(std::span<const Matrix> parts, size_t) override {
    return make_plain_product(pool_, parts);
  }

 private:
  base::ThreadPool& pool_;
};

}  // namespace

std::unique_ptr<MatrixProduct> make_plain_product(base::ThreadPool& pool,
                                                  std::span<const Matrix> parts) {
  return std::make_unique<PlainProduct>(pool, parts);
}

std::unique_ptr<MatrixEngine> make_plain_engine(base::ThreadPool& pool) {
  return std::make_unique<PlainEngine>(pool);
}

}  // namespace npuforge::llm
