#pragma once

#include "targets/rockchip/hw/registers.h"

namespace npuforge::rockchip {

/// BS and BN have the same fields.
struct AffineFields {
  Field bypass, alu_bypass, alu_op, alu_from_memory, alu_operand;
  Field multiply_bypass, prelu, multiplier, multiplier_from_memory, shift, negative_shift;
  Field relu_bypass, clamp, upper_clamp;
  Field fetch_alu, fetch_weight_offset, fetch_multiplier, address;
};

#define NPUFORGE_AFFINE_FIELDS(s)                                                                \
  AffineFields {                                                                                 \
    dpu::s##_bypass, dpu::s##_alu_bypass, dpu::s##_alu_op, dpu::s##_alu_from_memory,             \
        dpu::s##_alu_operand, dpu::s##_multiply_bypass, dpu::s##_prelu, dpu::s##_multiplier,     \
        dpu::s##_multiplier_from_memory, dpu::s##_shift, dpu::s##_negative_shift,                \
        dpu::s##_relu_bypass, dpu::s##_clamp, dpu::s##_upper_clamp, dpu_rdma::s##_fetch_alu,     \
        dpu_rdma::s##_fetch_weight_offset, dpu_rdma::s##_fetch_multiplier, dpu_rdma::s##_address \
  }
inline constexpr AffineFields kBsFields = NPUFORGE_AFFINE_FIELDS(bs);
inline constexpr AffineFields kBnFields = NPUFORGE_AFFINE_FIELDS(bn);

/// Two tables side by side, the only mode that vendor programs use.
constexpr int64_t kUsualLutMode = 0x68;

}  // namespace npuforge::rockchip
