#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "apps/librknnrt/matmul_operands.h"
#include "apps/librknnrt/refusal.h"
#include "apps/librknnrt/tensor_memory.h"

namespace npuforge::rknnrt {

/// What a rknn_matmul_ctx stands for. Callers hold `mutex`.
class MatmulContext {
 public:
  /// `operands` has described each of `shapes`.
  MatmulContext(const MatmulOperands& operands, std::span<const rknn_matmul_shape> shapes);

  static Refusal unknown_handle() {
    return Refusal(RKNN_ERR_CTX_INVALID,
                   "this context is not from rknn_matmul_create, or is destroyed");
  }

  void set_shape(const rknn_matmul_shape& shape);
  void set_core_mask(uint32_t mask);
  void set_quantization(const rknn_quant_params& params);
  /// Of the scales in `params`, or else of those that B was given.
  float largest_scale(const rknn_quant_params* params) const;
  void bind(const std::shared_ptr<TensorMemory>& memory, const rknn_matmul_tensor_attr& attr);
  void run();

  std::mutex mutex;

 private:
  struct Quantization {
    std::vector<float> scales;
    std::vector<int32_t> zero_points;
  };

  /// Serves all shapes of one K and N.
  struct Product {
    Product(rockchip::MatrixUnit& unit, const rockchip::ProductShape& shape) : npu(unit, shape) {}

    rockchip::MatrixProduct npu;
    std::optional<uint64_t> weights_hash;  ///< of the caller's B, when it was last copied
    bool has_scaling = false;
  };

  Product& product();
  rockchip::Scaling scaling() const;
  /// A Refusal unless it is bound, alive and large enough for the current shape.
  std::shared_ptr<TensorMemory> memory_of(Operand operand) const;
  void expect_room(Operand operand, const TensorMemory& memory) const;
  void copy_weights_if_changed(const TensorMemory& memory);

  MatmulOperands operands_;
  std::vector<rknn_matmul_shape> shapes_;
  rknn_matmul_shape shape_;
  kernels::Workspace workspace_;
  std::unique_ptr<runtime::Device> device_;
  rockchip::MatrixUnit unit_;
  std::map<std::pair<int32_t, int32_t>, Product> products_;  ///< by K and N
  std::array<Quantization, 3> quantization_;
  std::array<std::weak_ptr<TensorMemory>, 3> memory_;
};

}  // namespace npuforge::rknnrt
