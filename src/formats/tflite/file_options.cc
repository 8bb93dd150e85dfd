#include "formats/tflite/file_options.h"

namespace npuforge::tflite {
namespace {

Padding padding_of(file::Padding padding) {
  if (padding == file::Padding::Same) return Padding::kSame;
  return padding == file::Padding::Valid ? Padding::kValid : Padding::kUnknown;
}

Activation activation_of(const auto& table) { return static_cast<Activation>(table.activation()); }

ConvolutionOptions convolution(const auto& table) {
  return {padding_of(table.padding()),
          {table.row_stride(), table.column_stride()},
          activation_of(table),
          {table.row_dilation(), table.column_dilation()}};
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
  if (const auto* table = op.options_as_AddOptions()) return AddOptions{activation_of(*table)};
  if (const auto* table = op.options_as_ReduceOptions()) return ReduceOptions{table->keep_dims()};
  if (const auto* table = op.options_as_SoftmaxOptions()) return SoftmaxOptions{table->beta()};
  if (const auto* table = op.options_as_ReshapeOptions(); table && table->shape()) {
    return ReshapeOptions{values_of(table->shape())};
  }
  return {};
}

}  // namespace npuforge::tflite
