#include "apps/librknnrt/matmul_operands.h"

#include <algorithm>

#include "apps/librknnrt/attributes.h"
#include "apps/librknnrt/refusal.h"
#include "base/arithmetic.h"

namespace npuforge::rknnrt {
namespace {

using rockchip::WeightLayout;
using enum ElementType;

std::array<ElementType, 3> types_of(const rknn_matmul_info& info) {
  // The caller's number need not be an enumerator.
  const auto code = base::load<int32_t>(reinterpret_cast<const uint8_t*>(&info.type));
  switch (code) {
    case RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT32:
      return {kFloat16, kFloat16, kFloat32};
    case RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT16:
      return {kFloat16, kFloat16, kFloat16};
    case RKNN_FLOAT16_MM_INT8_TO_FLOAT32:
      return {kFloat16, kInt8, kFloat32};
    case RKNN_FLOAT16_MM_INT8_TO_FLOAT16:
      return {kFloat16, kInt8, kFloat16};
    case RKNN_INT8_MM_INT8_TO_INT32:
      return {kInt8, kInt8, kInt32};
    case RKNN_INT8_MM_INT8_TO_INT8:
      return {kInt8, kInt8, kInt8};
    case RKNN_INT8_MM_INT8_TO_FLOAT32:
      return {kInt8, kInt8, kFloat32};
    default:
      const bool is_in_range = code > 0 && code <= RKNN_INT8_MM_INT4_TO_FLOAT16;
      throw Refusal(RKNN_ERR_PARAM_INVALID,
                    "the type {} ({}) is not supported; A and B must be FP16 or int8", code,
                    is_in_range ? get_matmul_type_string(info.type) : "UNKNOWN");
  }
}

int expect_up_to(int value, int highest, const char* field) {
  if (value < 0 || value > highest)
    throw Refusal(RKNN_ERR_PARAM_INVALID, "{} is {}, but must be from 0 to {}", field, value,
                  highest);
  return value;
}

WeightLayout::Order order_of(int layout) {
  using enum WeightLayout::Order;
  return std::array{kRows, kNative,
                    kColumns}[expect_up_to(layout, RKNN_MM_LAYOUT_TP_NORM, "B_layout")];
}

rknn_matmul_tensor_attr attr_of(Operand operand, ElementType type,
                                std::initializer_list<int64_t> sizes) {
  rknn_matmul_tensor_attr attr{.type = *tensor_type(type)};
  copy_text(kOperandNames[operand], attr.name);
  uint64_t bytes = size_of(type);
  for (const int64_t size : sizes) {
    attr.dims[attr.n_dims++] = size;
    bytes *= size;
    if (bytes > UINT32_MAX)
      throw Refusal(RKNN_ERR_PARAM_INVALID, "{} would take 4 GiB or more", kOperandNames[operand]);
  }
  attr.size = bytes;
  return attr;
}

}  // namespace

Operand operand_named(const char (&name)[RKNN_MAX_NAME_LEN]) {
  const auto* found =
      std::ranges::find(kOperandNames, std::string_view(name, strnlen(name, RKNN_MAX_NAME_LEN)));
  if (found == kOperandNames.end())
    throw Refusal(RKNN_ERR_PARAM_INVALID, "the name is not A, B or C; take it from io_attr");
  return static_cast<Operand>(found - kOperandNames.begin());
}

MatmulOperands::MatmulOperands(const rknn_matmul_info& info)
    : types_(types_of(info)),
      is_native_(expect_up_to(info.AC_layout, RKNN_MM_LAYOUT_NATIVE, "AC_layout") != 0),
      order_(order_of(info.B_layout)) {
  if (type(kB) != kInt8) return;
  expect_up_to(info.AC_quant_type, RKNN_QUANT_TYPE_PER_LAYER_ASYM, "AC_quant_type");
  expect_up_to(info.B_quant_type, RKNN_QUANT_TYPE_PER_GROUP_ASYM, "B_quant_type");
  has_channel_scales_ = info.B_quant_type >= RKNN_QUANT_TYPE_PER_CHANNEL_SYM;
  if (info.B_quant_type < RKNN_QUANT_TYPE_PER_GROUP_SYM) return;
  if (info.group_size <= 0)
    throw Refusal(RKNN_ERR_PARAM_INVALID, "B has scales per group, but no group_size");
  group_size_ = info.group_size;
}

rockchip::ProductShape MatmulOperands::product(const rknn_matmul_shape& shape) const {
  return {shape.K, shape.N, type(kA), type(kC), group_size_};
}

size_t MatmulOperands::scale_count(const rknn_matmul_shape& shape) const {
  if (!has_channel_scales_) return 1;
  return size_t{1} * shape.N * (group_size_ == 0 ? 1 : base::ceil_div(shape.K, group_size_));
}

WeightLayout MatmulOperands::weights(const rknn_matmul_shape& shape) const {
  constexpr int32_t kRockchipsSegment = 8192;
  return {type(kB), shape.K, shape.N, order_, type(kA), kRockchipsSegment};
}

rknn_matmul_tensor_attr MatmulOperands::describe_rows(Operand operand, int64_t rows,
                                                      int64_t columns) const {
  if (!is_native_) return attr_of(operand, type(operand), {rows, columns});
  const auto atom =
      static_cast<int64_t>(rockchip::MatrixSource::kAtomBytes / size_of(type(operand)));
  return attr_of(operand, type(operand), {base::ceil_div(columns, atom), rows, atom});
}

rknn_matmul_io_attr MatmulOperands::describe(const rknn_matmul_shape& shape) const {
  if (shape.M < 1) throw Refusal(RKNN_ERR_PARAM_INVALID, "M is {}, but must be positive", shape.M);
  try {
    product(shape).weights();
  } catch (const Error& error) {
    throw Refusal(RKNN_ERR_PARAM_INVALID, "{}", error.what());
  }
  rknn_matmul_io_attr attrs{.A = describe_rows(kA, shape.M, shape.K),
                            .C = describe_rows(kC, shape.M, shape.N)};
  const WeightLayout layout = weights(shape);
  if (order_ == WeightLayout::Order::kNative) {
    attrs.B = attr_of(kB, layout.type,
                      {layout.padded_columns() / layout.group_columns(),
                       layout.padded_depth() / WeightLayout::kGroupDepth, layout.group_columns(),
                       WeightLayout::kGroupDepth});
  } else {
    attrs.B = order_ == WeightLayout::Order::kRows ? attr_of(kB, layout.type, {shape.K, shape.N})
                                                   : attr_of(kB, layout.type, {shape.N, shape.K});
  }
  return attrs;
}

}  // namespace npuforge::rknnrt
