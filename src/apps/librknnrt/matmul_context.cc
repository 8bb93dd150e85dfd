#include "apps/librknnrt/matmul_context.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "api/run/targets.h"
#include "apps/librknnrt/core_assignment.h"
#include "apps/librknnrt/environment.h"
#include "apps/librknnrt/refusal.h"
#include "targets/rockchip/hw/job.h"

namespace npuforge::rknnrt {
namespace {

/// Programs keep a context for each of hundreds of matrices, so small ones start no threads.
int threads_for(std::span<const rknn_matmul_shape> shapes) {
  constexpr double kMultiplyAddsWorthThreads = 1 << 26;
  const bool is_large = std::ranges::any_of(shapes, [](const rknn_matmul_shape& shape) {
    return 1.0 * shape.M * shape.K * shape.N >= kMultiplyAddsWorthThreads;
  });
  return is_large && device_from_environment() == DeviceChoice::kSimulator ? base::thread_count(0)
                                                                           : 1;
}

std::unique_ptr<runtime::Device> open_npu(kernels::Workspace& workspace) {
  const DeviceChoice choice = device_from_environment();
  try {
    return api::open_device(rockchip::kTarget, choice, workspace);
  } catch (const Error& error) {
    refuse_device(error, choice);
  }
}

template <typename T>
std::vector<T> copy_of(const T* values, int32_t count, const char* what) {
  if (count < 0) throw Refusal(RKNN_ERR_PARAM_INVALID, "{}_len is {}", what, count);
  if (count == 0) return {};
  return {&required(values, what), values + count};
}

template <typename T>
T first_or(const std::vector<T>& values, T otherwise) {
  return values.empty() ? otherwise : values.front();
}

float largest_of(const std::vector<float>& scales) {
  return scales.empty() ? 1 : std::ranges::max(scales);
}

}  // namespace

MatmulContext::MatmulContext(const MatmulOperands& operands,
                             std::span<const rknn_matmul_shape> shapes)
    : operands_(operands),
      shapes_(shapes.begin(), shapes.end()),
      shape_(shapes.front()),
      workspace_(threads_for(shapes)),
      device_(open_npu(workspace_)),
      unit_(*device_) {
  product();
}

MatmulContext::Product& MatmulContext::product() {
  return products_.try_emplace({shape_.K, shape_.N}, unit_, operands_.product(shape_))
      .first->second;
}

void MatmulContext::set_shape(const rknn_matmul_shape& shape) {
  const bool is_known = std::ranges::any_of(shapes_, [&](const rknn_matmul_shape& known) {
    return known.M == shape.M && known.K == shape.K && known.N == shape.N;
  });
  if (!is_known) {
    throw Refusal(RKNN_ERR_PARAM_INVALID, "the context was not made with the shape {}, {}, {}",
                  shape.M, shape.K, shape.N);
  }
  shape_ = shape;
}

void MatmulContext::set_core_mask(uint32_t mask) { unit_.set_core_mask(checked_core_mask(mask)); }

void MatmulContext::set_quantization(const rknn_quant_params& params) {
  const Operand operand = operand_named(params.name);
  const std::string_view name = kOperandNames[operand];
  // An int32 C has the scale that A and B give it.
  if (operands_.type(operand) == ElementType::kInt32) return;
  if (operands_.type(operand) != ElementType::kInt8)
    throw Refusal(RKNN_ERR_PARAM_INVALID, "{} is a matrix of floats, and has no scale", name);
  for (const int32_t given : {params.scale_len, params.zp_len}) {
    const bool suits = operand == kB && std::ranges::any_of(shapes_, [&](const auto& shape) {
                         return operands_.scale_count(shape) == static_cast<size_t>(given);
                       });
    if (given > 1 && !suits) {
      throw Refusal(RKNN_ERR_PARAM_INVALID, "{} takes {} scales or zero points, not {}{}", name,
                    operand == kB ? operands_.scale_count(shape_) : 1, given,
                    operand == kB ? "; see B_quant_type" : "");
    }
  }
  Quantization given{copy_of(params.scale, params.scale_len, "scale"),
                     copy_of(params.zp, params.zp_len, "zp")};
  for (const float scale : given.scales) {
    if (!std::isfinite(scale) || (operand == kC && scale == 0))
      throw Refusal(RKNN_ERR_PARAM_INVALID, "{} cannot have a scale of {}", name, scale);
  }
  quantization_[operand] = std::move(given);
  for (auto& [size, product] : products_) product.has_scaling = false;
}

float MatmulContext::largest_scale(const rknn_quant_params* params) const {
  if (operands_.type(kB) != ElementType::kInt8)
    throw Refusal(RKNN_ERR_PARAM_INVALID, "B is a matrix of floats, and has no scale");
  if (!params || !params->scale || params->scale_len <= 0)
    return largest_of(quantization_[kB].scales);
  return largest_of(copy_of(params->scale, params->scale_len, "scale"));
}

rockchip::Scaling MatmulContext::scaling() const {
  const auto& [a, b, c] = quantization_;
  rockchip::Scaling scaling{{b.scales.begin(), b.scales.end()},
                            b.zero_points,
                            first_or(a.zero_points, 0),
                            first_or(c.zero_points, 0)};
  if (scaling.scales.empty()) scaling.scales = {1};
  const size_t count = operands_.scale_count(shape_);
  // Scales for the widest of several shapes also serve the first columns.
  const auto fit = [&](auto& values) {
    if (values.size() > 1 && values.size() < count) {
      throw Refusal(RKNN_ERR_PARAM_INVALID,
                    "B has {} scales or zero points, but this shape needs {}", values.size(),
                    count);
    }
    values.resize(std::min(values.size(), count));
  };
  fit(scaling.scales);
  fit(scaling.weight_zero_points);

  const double largest = largest_of(b.scales);
  for (double& scale : scaling.scales) {
    if (operands_.type(kC) == ElementType::kInt32) {
      scale = largest == 0 ? 1 : scale / largest;
    } else {
      scale = scale * first_or(a.scales, 1.F) / first_or(c.scales, 1.F);
    }
  }
  return scaling;
}

void MatmulContext::expect_room(Operand operand, const TensorMemory& memory) const {
  const rknn_matmul_io_attr attrs = operands_.describe(shape_);
  const uint32_t needed = std::array{attrs.A.size, attrs.B.size, attrs.C.size}[operand];
  if (memory.bytes().size() < needed) {
    throw Refusal(RKNN_ERR_PARAM_INVALID, "{} needs {} bytes, but its memory has {}",
                  kOperandNames[operand], needed, memory.bytes().size());
  }
}

void MatmulContext::bind(const std::shared_ptr<TensorMemory>& memory,
                         const rknn_matmul_tensor_attr& attr) {
  const Operand operand = operand_named(attr.name);
  // With several shapes the memory may be meant for one that is set later.
  if (shapes_.size() == 1) expect_room(operand, *memory);
  memory_[operand] = memory;
  if (operand != kB) return;
  for (auto& [size, product] : products_) product.weights_hash.reset();
  if (memory->bytes().size() >= operands_.weights(shape_).bytes()) copy_weights_if_changed(*memory);
}

std::shared_ptr<TensorMemory> MatmulContext::memory_of(Operand operand) const {
  std::shared_ptr<TensorMemory> memory = memory_[operand].lock();
  if (!memory) {
    throw Refusal(operand == kC ? RKNN_ERR_OUTPUT_INVALID : RKNN_ERR_INPUT_INVALID,
                  "{} has no memory, or that is destroyed; call rknn_matmul_set_io_mem",
                  kOperandNames[operand]);
  }
  expect_room(operand, *memory);
  return memory;
}

/// Callers write to B without telling us. A hash costs a fraction of what a copy does.
void MatmulContext::copy_weights_if_changed(const TensorMemory& memory) {
  const rockchip::WeightLayout layout = operands_.weights(shape_);
  const uint64_t hash = XXH3_64bits(memory.bytes().data(), layout.bytes());
  Product& current = product();
  if (current.weights_hash == hash) return;
  current.weights_hash.reset();  // a copy that fails leaves neither the old B nor the new
  current.npu.set_weights(layout, memory.bytes().data());
  current.weights_hash = hash;
}

void MatmulContext::run() {
  Product& current = product();
  const std::shared_ptr<TensorMemory> a = memory_of(kA);
  if (!memory_[kB].expired() || !current.weights_hash) copy_weights_if_changed(*memory_of(kB));
  const std::shared_ptr<TensorMemory> c = memory_of(kC);
  if (!current.has_scaling) current.npu.set_scaling(scaling());
  current.has_scaling = true;
  current.npu.multiply(operands_.view<const uint8_t>(kA, shape_, a->bytes().data()), shape_.M,
                       operands_.view(kC, shape_, c->bytes().data()));
}

}  // namespace npuforge::rknnrt
