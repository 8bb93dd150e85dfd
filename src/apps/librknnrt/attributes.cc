#include "apps/librknnrt/attributes.h"

#include <algorithm>
#include <array>

#include "apps/librknnrt/refusal.h"

namespace npuforge::rknnrt {
namespace {

using enum ElementType;

/// By rknn_tensor_type.
constexpr std::array kTypes{kFloat32, kFloat16, kInt8,   kUint8, kInt16,
                            kUint16,  kInt32,   kUint32, kInt64, kBool};

void set_shape(rknn_tensor_attr& attr, const std::vector<int32_t>& shape, rknn_tensor_format format,
               ElementType type) {
  attr.n_dims = shape.size();
  std::ranges::copy(shape, attr.dims);
  attr.fmt = format;
  attr.n_elems = 1;
  for (const int32_t size : shape) attr.n_elems *= size;
  attr.size = attr.size_with_stride = attr.n_elems * size_of(type);
}

void set_blocked_shape(rknn_tensor_attr& attr, const ModelPort& port) {
  const RknnPort::NativeLayout& native = *port.native;
  const int32_t blocks = (native.channels + native.block_channels - 1) / native.block_channels;
  set_shape(attr, {native.images, blocks, native.rows, native.columns, native.block_channels},
            RKNN_TENSOR_NC1HWC2, port.tensor.type);
}

}  // namespace

ElementType element_type(rknn_tensor_type type, int code) {
  if (static_cast<size_t>(type) >= kTypes.size())
    throw Refusal(code, "the tensor type {} is not supported", get_type_string(type));
  return kTypes[type];
}

std::optional<rknn_tensor_type> tensor_type(ElementType type) {
  const auto* found = std::ranges::find(kTypes, type);
  if (found == kTypes.end()) return std::nullopt;
  return static_cast<rknn_tensor_type>(found - kTypes.begin());
}

rknn_tensor_attr describe(const TensorInfo& tensor, uint32_t index) {
  rknn_tensor_attr attr{.index = index};
  copy_text(tensor.name, attr.name);
  set_shape(attr, tensor.shape, tensor.shape.size() == 4 ? RKNN_TENSOR_NCHW : RKNN_TENSOR_UNDEFINED,
            tensor.type);
  attr.type = tensor_type(tensor.type).value_or(RKNN_TENSOR_TYPE_MAX);
  // The vendor's library says so of floats too.
  attr.qnt_type = RKNN_TENSOR_QNT_AFFINE_ASYMMETRIC;
  attr.scale = tensor.scale == 0 ? 1 : tensor.scale;
  attr.zp = tensor.zero_point;
  return attr;
}

rknn_tensor_attr describe_input(const ModelPort& port, uint32_t index, View view) {
  rknn_tensor_attr attr = describe(port.tensor, index);
  if (!port.is_affine) attr.qnt_type = RKNN_TENSOR_QNT_NONE;
  if (attr.n_dims == 4) {
    attr.fmt = RKNN_TENSOR_NHWC;
    attr.w_stride = port.native ? port.native->padded_columns : attr.dims[2];
    attr.size_with_stride = attr.size / std::max(attr.dims[2], 1U) * attr.w_stride;
  }
  const bool packed = port.native && port.native->block_channels == port.native->channels &&
                      port.native->channels <= 4;
  if (view == View::kNative && port.native && !packed) set_blocked_shape(attr, port);
  return attr;
}

rknn_tensor_attr describe_output(const ModelPort& port, uint32_t index, View view) {
  rknn_tensor_attr attr = describe(port.tensor, index);
  const std::vector<int32_t>& shape = port.tensor.shape;
  if (!port.is_affine) attr.qnt_type = RKNN_TENSOR_QNT_NONE;
  if (shape.size() == 4 && !port.channels_first) attr.fmt = RKNN_TENSOR_NHWC;
  if (view == View::kNative && port.native) set_blocked_shape(attr, port);
  if (view == View::kNhwc && attr.fmt == RKNN_TENSOR_NCHW)
    set_shape(attr, {shape[0], shape[2], shape[3], shape[1]}, RKNN_TENSOR_NHWC, port.tensor.type);
  return attr;
}

}  // namespace npuforge::rknnrt
