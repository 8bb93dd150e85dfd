// The C functions of rknn_matmul_api.h.
#include <algorithm>

#include "apps/librknnrt/boundary.h"
#include "apps/librknnrt/matmul_context.h"

namespace npuforge::rknnrt {
namespace {

using Products = Contexts<MatmulContext>;

void create(rknn_matmul_ctx& handle, const rknn_matmul_info& info,
            std::span<const rknn_matmul_shape> shapes, rknn_matmul_io_attr* attrs) {
  const MatmulOperands operands(info);
  required(attrs, "io_attr");
  for (size_t i = 0; i < shapes.size(); ++i) attrs[i] = operands.describe(shapes[i]);
  handle = Products::publish(std::make_shared<MatmulContext>(operands, shapes));
}

void to_native_layout(const uint8_t* normal, uint8_t* native, rknn_matmul_info info,
                      const rknn_matmul_shape& shape) {
  info.B_layout = RKNN_MM_LAYOUT_NATIVE;
  const MatmulOperands operands(info);
  const size_t bytes = operands.describe(shape).B.size;
  const rockchip::WeightLayout to = operands.weights(shape);
  const rockchip::WeightLayout from{to.type, to.depth, to.columns};
  std::vector<uint8_t> copy;
  if (normal == native) {
    copy.assign(normal, normal + from.bytes());
    normal = copy.data();
  }
  if (bytes != from.bytes()) std::fill_n(native, bytes, 0);
  copy_weights(from, normal, to, native);
}

}  // namespace
}  // namespace npuforge::rknnrt

using namespace npuforge::rknnrt;

extern "C" {

int rknn_matmul_create(rknn_matmul_ctx* context, rknn_matmul_info* info,
                       rknn_matmul_io_attr* io_attr) {
  return guarded(__func__, [&] {
    const rknn_matmul_info& given = required(info, "info");
    const rknn_matmul_shape shape{given.M, given.K, given.N};
    create(required(context, "context"), given, {&shape, 1}, io_attr);
  });
}

int rknn_matmul_create_dynamic_shape(rknn_matmul_ctx* context, rknn_matmul_info* info, int count,
                                     rknn_matmul_shape shapes[], rknn_matmul_io_attr io_attrs[]) {
  return guarded(__func__, [&] {
    if (count < 1) throw Refusal(RKNN_ERR_PARAM_INVALID, "there must be a shape, not {}", count);
    create(required(context, "context"), required(info, "info"), list_of(shapes, count), io_attrs);
  });
}

int rknn_matmul_set_dynamic_shape(rknn_matmul_ctx context, rknn_matmul_shape* shape) {
  return Products::with(__func__, context,
                        [&](MatmulContext& found) { found.set_shape(required(shape, "shape")); });
}

int rknn_matmul_destroy(rknn_matmul_ctx context) { return Products::destroy(__func__, context); }

int rknn_matmul_set_core_mask(rknn_matmul_ctx context, rknn_core_mask mask) {
  return Products::with(__func__, context,
                        [&](MatmulContext& found) { found.set_core_mask(mask); });
}

int rknn_matmul_set_io_mem(rknn_matmul_ctx context, rknn_tensor_mem* memory,
                           rknn_matmul_tensor_attr* attr) {
  return Products::with(__func__, context, [&](MatmulContext& found) {
    found.bind(TensorMemory::find(memory), required(attr, "attr"));
  });
}

int rknn_matmul_set_quant_params(rknn_matmul_ctx context, rknn_quant_params* params) {
  return Products::with(__func__, context, [&](MatmulContext& found) {
    found.set_quantization(required(params, "params"));
  });
}

int rknn_matmul_get_quant_params(rknn_matmul_ctx context, rknn_quant_params* params, float* scale) {
  return Products::with(__func__, context, [&](const MatmulContext& found) {
    required(scale, "scale") = found.largest_scale(params);
  });
}

int rknn_matmul_run(rknn_matmul_ctx context) {
  return Products::with(__func__, context, [](MatmulContext& found) { found.run(); });
}

// NOLINTNEXTLINE(readability-identifier-naming)
int rknn_B_normal_layout_to_native_layout(void* normal, void* native, int K, int N,
                                          rknn_matmul_info* info) {
  return guarded(__func__, [&] {
    to_native_layout(&required(static_cast<const uint8_t*>(normal), "the input"),
                     &required(static_cast<uint8_t*>(native), "the output"), required(info, "info"),
                     {1, K, N});
  });
}

}  // extern "C"
