#include "formats/tflite/file_options.h"

namespace npuforge::tflite {
namespace {

Padding padding_of(file::Padding padding) {
  if (padding == file::Padding::Same) return Padding::kSame;
  return padding == file::Padding::Valid ? Padding::kValid : Padding::kUnknown;
}

Activation activation_of(const auto& table) { return static_cast<Activation>(table.activation()); }

template <typename Table>
ConvolutionOptions convolution(const Table& table) {
  constexpr int8_t kInt32Code = 2;
  ConvolutionOptions options{padding_of(table.padding()),
                             {table.row_stride(), table.column_stride()},
                             activation_of(table)};
  if constexpr (requires { table.row_dilation(); })
    options.dilation = {table.row_dilation(), table.column_dilation()};
  if constexpr (requires { table.bias_type(); })
    options.narrow_sums = table.bias_type() == kInt32Code;
  return options;
}

template <typename Table>
ArithmeticOptions arithmetic(const Table& table) {
  if constexpr (requires { table.shifts_int16(); })
    return {activation_of(table), table.shifts_int16()};
  return {activation_of(table)};
}

ResizeOptions resize(const auto& table) {
  return {table.align_corners(), table.half_pixel_centers()};
}

}  // namespace

Options options_of(const file::Operator& op) {
  if (const auto* table = op.options_as_ConvOptions()) return convolution(*table);
  if (const auto* table = op.options_as_DepthwiseOptions()) return convolution(*table);
  if (const auto* table = op.options_as_PoolOptions()) {
    return PoolOptions{padding_of(table->padding()),
                       {table->row_stride(), table->column_stride()},
                       activation_of(*table),
                       {table->rows(), table->columns()}};
  }
  if (const auto* table = op.options_as_FullyConnectedOptions()) {
    return FullyConnectedOptions{activation_of(*table), table->weights_format() != 0,
                                 table->keep_dims()};
  }
  if (const auto* table = op.options_as_AddOptions()) return arithmetic(*table);
  if (const auto* table = op.options_as_SubOptions()) return arithmetic(*table);
  if (const auto* table = op.options_as_MulOptions()) return arithmetic(*table);
  if (const auto* table = op.options_as_DivOptions()) return arithmetic(*table);
  if (const auto* table = op.options_as_L2NormOptions()) return arithmetic(*table);
  if (const auto* table = op.options_as_TransposedOptions()) return convolution(*table);
  if (const auto* table = op.options_as_BilinearOptions()) return resize(*table);
  if (const auto* table = op.options_as_NearestOptions()) return resize(*table);
  if (const auto* table = op.options_as_ConcatenationOptions())
    return AxisOptions{table->axis(), activation_of(*table)};
  if (const auto* table = op.options_as_PackOptions()) return AxisOptions{table->axis()};
  if (const auto* table = op.options_as_UnpackOptions()) return AxisOptions{table->axis()};
  if (const auto* table = op.options_as_GatherOptions())
    return AxisOptions{.axis = table->axis(), .batch_axes = table->batch_axes()};
  if (const auto* table = op.options_as_SqueezeOptions())
    return SqueezeOptions{values_of(table->axes())};
  if (const auto* table = op.options_as_SpaceToDepthOptions()) return BlockOptions{table->block()};
  if (const auto* table = op.options_as_DepthToSpaceOptions()) return BlockOptions{table->block()};
  if (const auto* table = op.options_as_LeakyReluOptions()) return LeakyReluOptions{table->alpha()};
  if (const auto* table = op.options_as_GeluOptions()) return GeluOptions{table->approximate()};
  if (const auto* table = op.options_as_MirrorPadOptions())
    return MirrorPadOptions{table->repeats_edge()};
  if (const auto* table = op.options_as_MatMulOptions())
    return MatMulOptions{{table->transposes_left(), table->transposes_right()}};
  if (const auto* table = op.options_as_StridedSliceOptions()) {
    return StridedSliceOptions{table->begin_mask(),    table->end_mask(),
                               table->ellipsis_mask(), table->new_axis_mask(),
                               table->shrink_mask(),   table->ends_are_lengths()};
  }
  if (const auto* table = op.options_as_ReduceOptions()) return ReduceOptions{table->keep_dims()};
  if (const auto* table = op.options_as_SoftmaxOptions()) return SoftmaxOptions{table->beta()};
  if (const auto* table = op.options_as_ReshapeOptions(); table && table->shape()) {
    return ReshapeOptions{values_of(table->shape())};
  }
  if (op.custom_options()) return CustomOptions{values_of(op.custom_options())};
  return {};
}

}  // namespace npuforge::tflite
