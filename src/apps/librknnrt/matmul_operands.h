// What a rknn_matmul_info says of A, B and C.
#pragma once

#include <array>

#include "rknn_matmul_api.h"
#include "targets/rockchip/matmul/matrix_product.h"

namespace npuforge::rknnrt {

enum Operand : size_t { kA, kB, kC };
constexpr std::array<std::string_view, 3> kOperandNames{"A", "B", "C"};

/// A Refusal for any other name.
Operand operand_named(const char (&name)[RKNN_MAX_NAME_LEN]);

class MatmulOperands {
 public:
  /// A Refusal for what is not supported. It reads no size.
  explicit MatmulOperands(const rknn_matmul_info& info);

  ElementType type(Operand operand) const { return types_[operand]; }
  /// A Refusal for a size out of range.
  rknn_matmul_io_attr describe(const rknn_matmul_shape& shape) const;
  rockchip::ProductShape product(const rknn_matmul_shape& shape) const;
  /// How many scales B has.
  size_t scale_count(const rknn_matmul_shape& shape) const;

  /// As the caller holds them.
  rockchip::WeightLayout weights(const rknn_matmul_shape& shape) const;
  template <typename Byte>
  rockchip::MatrixView<Byte> view(Operand operand, const rknn_matmul_shape& shape,
                                  Byte* data) const {
    using View = rockchip::MatrixView<Byte>;
    const size_t row_bytes = (operand == kA ? shape.K : shape.N) * size_of(type(operand));
    return is_native_ ? View::native(data, shape.M) : View::dense(data, row_bytes);
  }

 private:
  rknn_matmul_tensor_attr describe_rows(Operand operand, int64_t rows, int64_t columns) const;

  std::array<ElementType, 3> types_;
  bool is_native_;  ///< A and C
  rockchip::WeightLayout::Order order_;
  bool has_channel_scales_ = false;
  int32_t group_size_ = 0;  ///< 0 unless the scales are per group
};

}  // namespace npuforge::rknnrt
