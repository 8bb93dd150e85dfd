// Tensors in the terms of rknn_tensor_attr.
#pragma once

#include "apps/librknnrt/loaded_model.h"
#include "rknn_api.h"

namespace npuforge::rknnrt {

/// A Refusal with `code` for a type that we cannot convert.
ElementType element_type(rknn_tensor_type type, int code);

/// Nothing for a type that the interface lacks.
std::optional<rknn_tensor_type> tensor_type(ElementType type);

/// Dense, in the order of its shape.
rknn_tensor_attr describe(const TensorInfo& tensor, uint32_t index);

enum class View {
  kUsual,   ///< inputs NHWC, outputs in the order of the model
  kNative,  ///< NC1HWC2 where the NPU has that
  kNhwc,
};

rknn_tensor_attr describe_input(const ModelPort& port, uint32_t index, View view);
rknn_tensor_attr describe_output(const ModelPort& port, uint32_t index, View view);

}  // namespace npuforge::rknnrt
