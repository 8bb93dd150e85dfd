// C[M, N] = A[M, K] x B[K, N] on the RK3588's NPU or its simulator, for any M, K and N.
//
//   MatrixUnit unit(device);
//   MatrixProduct product(unit, {.depth = 576, .columns = 1536});
//   product.set_weights(layout, b);
//   product.multiply(MatrixSource::dense(a, 576 * 2), rows, MatrixDestination::dense(c, 1536 * 4));
//
// B stays on the device until it is set again. A and C pass through the unit's buffers, in as many
// jobs as M needs. A row of C depends on no other row of A.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "runtime/device.h"
#include "targets/rockchip/matmul/epilogue.h"

namespace npuforge::rockchip {

struct ProductShape {
  int32_t depth = 0;    ///< K
  int32_t columns = 0;  ///< N
  /// Of A, and of B on the device: FP16, which is summed in float32, or int8, in int32.
  ElementType operands = ElementType::kFloat16;
  ElementType output = ElementType::kFloat32;  ///< or FP16, int32 or int8
  /// If B has scales for each group of its rows: their number, a multiple of 32. Otherwise 0.
  int32_t group_depth = 0;

  /// B on the device. An Error for a shape beyond the limits.
  WeightLayout weights() const;
};

/// The memory that the products on one Device take turns to use. One thread at a time may use it
/// and its products.
class MatrixUnit {
 public:
  /// `device` outlives this. Bits 0 to 2 of `core_mask` name the cores to use; 0 is any one.
  explicit MatrixUnit(runtime::Device& device, uint32_t core_mask = 0)
      : device_(device), core_mask_(core_mask) {}

  void set_core_mask(uint32_t mask) { core_mask_ = mask; }

 private:
  friend class MatrixProduct;

  /// Handing a buffer over costs a board a pass over all of it, so there is one for each power of
  /// two.
  using Pool = std::map<size_t, std::unique_ptr<runtime::DeviceBuffer>>;
  runtime::DeviceBuffer& buffer(Pool& pool, size_t bytes);

  runtime::Device& device_;
  uint32_t core_mask_;
  Pool inputs_;
  Pool sums_;
};

class MatrixProduct {
 public:
  /// `unit` outlives this. B starts as zeros.
  MatrixProduct(MatrixUnit& unit, const ProductShape& shape);
  ~MatrixProduct();

  /// `source` has B's depth and columns, and its type or int8.
  void set_weights(const WeightLayout& layout, const uint8_t* source);
  /// For a B that comes in pieces: `write` gives each to `copy_weights`.
  void write_weights(const std::function<void(const WeightLayout&, uint8_t*)>& write);
  void set_scaling(const Scaling& scaling);

  /// Row i of C is also multiplied by `row_scales[i]`, unless that is empty. It compiles a job, and
  /// allocates, only if `rows` is none of the last few counts.
  void multiply(MatrixSource a, size_t rows, MatrixDestination c,
                std::span<const float> row_scales = {});

 private:
  struct Plan;

  Plan& plan_for(size_t rows);
  void upload(MatrixSource a, size_t rows, const Plan& plan) const;

  MatrixUnit& unit_;
  ElementType output_;
  WeightLayout layout_;
  size_t rows_per_job_;
  std::unique_ptr<runtime::DeviceBuffer> weights_;
  Epilogue epilogue_;
  bool epilogue_knows_weights_ = false;
  std::vector<std::unique_ptr<Plan>> plans_;  ///< the latest last
};

}  // namespace npuforge::rockchip
