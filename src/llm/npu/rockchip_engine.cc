#include "llm/npu/rockchip_engine.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"
#include "llm/npu/narrowing.h"
#include "targets/rockchip/matmul/matrix_product.h"

namespace npuforge::llm {
namespace {

using rockchip::WeightLayout;

constexpr uint32_t kAllCores = 0b111;
/// Of the NPU's 4 GiB. The rest is for activations, sums and commands.
constexpr double kMostWeightGibibytes = 3.5;

rockchip::ProductShape shape_of(std::span<const Matrix> parts) {
  int64_t outputs = 0;
  for (const Matrix& part : parts) outputs += part.rows;
  const auto side = [](int64_t size) {
    return static_cast<int32_t>(std::min<int64_t>(size, INT32_MAX));
  };
  return {.depth = side(parts.front().columns), .columns = side(outputs)};
}

class RockchipEngine final : public MatrixEngine {
 public:
  RockchipEngine(runtime::Device& device, base::ThreadPool& threads)
      : unit(device, kAllCores), pool(threads) {}

  std::unique_ptr<MatrixProduct> prepare(std::span<const Matrix> parts, size_t) override;

  rockchip::MatrixUnit unit;
  base::ThreadPool& pool;
  /// The input of the product that is running, and what each token was divided by.
  std::vector<Float16> halves;
  std::vector<float> token_scales;
};

class RockchipProduct final : public MatrixProduct {
 public:
  RockchipProduct(RockchipEngine& engine, std::span<const Matrix> parts)
      : engine_(engine), shape_(shape_of(parts)), product_(engine.unit, shape_) {
    rockchip::Scaling scaling{.scales = std::vector<double>(shape_.columns)};
    product_.write_weights([&](const WeightLayout& native, uint8_t* weights) {
      size_t first = 0;
      for (const Matrix& part : parts) {
        load(part, first, native, weights, scaling.scales);
        first += part.rows;
      }
    });
    product_.set_scaling(scaling);
  }

  void multiply(const float* input, size_t tokens, float* output) override {
    const size_t depth = shape_.depth;
    std::vector<Float16>& halves = engine_.halves;
    std::vector<float>& scales = engine_.token_scales;
    if (halves.size() < tokens * depth) halves.resize(tokens * depth);
    scales.resize(tokens);
    for (size_t token = 0; token < tokens; ++token)
      scales[token] = narrow_row({input + token * depth, depth}, &halves[token * depth]);
    product_.multiply(
        rockchip::MatrixSource::dense(base::bytes_of(halves).data(), depth * sizeof(Float16)),
        tokens,
        rockchip::MatrixDestination::dense(reinterpret_cast<uint8_t*>(output),
                                           shape_.columns * sizeof(float)),
        scales);
  }

 private:
  /// The rows of `part` become the columns of B from `first_column` on.
  void load(const Matrix& part, size_t first_column, const WeightLayout& native, uint8_t* weights,
            std::span<double> scales) {
    const size_t depth = shape_.depth;
    base::ThreadPool& pool = engine_.pool;
    std::vector<float> floats(pool.threads() * kBandRows * depth);
    std::vector<Float16> halves(floats.size());
    pool.parallel_for(base::ceil_div<size_t>(part.rows, kBandRows), [&](size_t band, int worker) {
      const size_t first = band * kBandRows;
      const size_t rows = std::min<size_t>(kBandRows, part.rows - first);
      const size_t own = worker * kBandRows * depth;
      decode_rows(part, static_cast<int64_t>(first), {&floats[own], rows * depth});
      for (size_t row = 0; row < rows; ++row) {
        const size_t at = own + row * depth;
        scales[first_column + first + row] = narrow_row({&floats[at], depth}, &halves[at]);
      }
      const WeightLayout layout{ElementType::kFloat16, shape_.depth, static_cast<int32_t>(rows),
                                WeightLayout::Order::kColumns};
      copy_weights(layout, reinterpret_cast<const uint8_t*>(&halves[own]), native, weights,
                   static_cast<int32_t>(first_column + first));
    });
  }

  RockchipEngine& engine_;
  rockchip::ProductShape shape_;
  rockchip::MatrixProduct product_;
};

/// Queries and keys need no care of their own, since every input keeps 11 bits.
std::unique_ptr<MatrixProduct> RockchipEngine::prepare(std::span<const Matrix> parts, size_t) {
  return std::make_unique<RockchipProduct>(*this, parts);
}

/// From the geometry, since asking a Pack for a matrix reads it.
double count_weights(const Geometry& geometry) {
  const double heads = 2.0 * (geometry.heads + geometry.kv_heads) * geometry.head_size;
  double rows = geometry.vocabulary;
  for (const LayerPlan& plan : geometry.layer_plans)
    rows += (plan.is_convolution ? 4.0 * geometry.hidden : heads) + 3.0 * geometry.intermediate;
  return rows * geometry.hidden;
}

}  // namespace

void expect_room_on_rockchip(const Pack& pack) {
  const double gibibytes = std::ldexp(count_weights(pack.geometry()) * sizeof(Float16), -30);
  if (gibibytes <= kMostWeightGibibytes) return;
  base::reject(
      "{}: its matrices take {:.2f} GiB in FP16, and the NPU's 4 GiB of addresses have room for "
      "{}; run it with --target cpu, or take a smaller model",
      pack.folder(), gibibytes, kMostWeightGibibytes);
}

std::unique_ptr<MatrixEngine> make_rockchip_engine(runtime::Device& device,
                                                   base::ThreadPool& pool) {
  return std::make_unique<RockchipEngine>(device, pool);
}

}  // namespace npuforge::llm
