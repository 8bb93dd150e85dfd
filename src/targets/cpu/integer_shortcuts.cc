#include <cmath>

#include "ir/byte_tables.h"
#include "ir/constant_parameters.h"
#include "kernels/look_up.h"
#include "kernels/rescaling.h"
#include "targets/cpu/shortcuts.h"
#include "targets/reference/descriptions.h"
#include "targets/reference/evaluation.h"
#include "targets/reference/reference_host.h"
#include "targets/reference/sharing.h"

namespace npuforge::cpu {
namespace {

using ir::kByteValues;
using runtime::HostKernel;
using runtime::Operands;

bool is_function_of_a_byte(const ir::Node& node) {
  const auto* elementwise = node.as<ir::Elementwise>();
  const bool unary = elementwise ? ir::traits_of(elementwise->function).operands == 1
                                 : node.as<ir::Quantize>() ||
                                       (node.as<ir::Rescale>() && node.input(1).elements() == 1);
  return unary && size_of(node.input().type) == 1 && has_constant_parameters(node);
}

/// Empty if some byte makes the operator fault.
base::SharedBytes results_by_byte(const ir::Node& node) {
  std::vector<ir::Tensor> tensors{{"", node.output().type, {kByteValues}},
                                  {"", node.input().type, {kByteValues}, {}, ir::every_byte()}};
  if (node.as<ir::Quantize>()) {
    tensors[0].quantization = node.output().quantization;
    tensors[1].quantization = node.input().quantization;
  }
  ir::Operator op{"", node.op().operation, {1}, {0}};
  for (size_t i = 1; i < node.op().inputs.size(); ++i) {
    op.inputs.push_back(tensors.size());
    tensors.push_back(node.input(i));
  }
  return reference::evaluate_constants({tensors, op});
}

template <typename T>
void look_up(const uint8_t* table, const uint8_t* bytes, reference::Range range, uint8_t* results) {
#pragma GCC unroll 4
  for (size_t i = range.begin; i < range.end; ++i)
    base::store(results + i * sizeof(T), base::load<T>(table + bytes[i] * sizeof(T)));
}

HostKernel byte_function(const uint8_t* table, size_t count, kernels::Workspace& workspace) {
  kernels::ByteFunction function{count};
  std::copy_n(table, kByteValues, function.table.begin());
  return adapt(kernels::make_kernel(function, workspace));
}

/// As `numeric::encode_from_float32`, without the doubles that keep it from vectors.
void encode_bytes(numeric::Encoding to, const uint8_t* floats, size_t count,
                  uint8_t* __restrict bytes) {
  // A whole half would take the float below 0.5 up to 1.
  constexpr float kNearlyHalf = 0x1.fffffep-2F;
  const auto lowest = static_cast<float>(numeric::lowest_8_bit(to.type) - to.zero_point);
  const float highest = lowest + UINT8_MAX;
  for (size_t i = 0; i < count; ++i) {
    const float real = base::load<float>(floats + i * sizeof(float));
    const float steps = std::min(highest, std::max(lowest, real / to.scale));
    bytes[i] = static_cast<int32_t>(steps + std::copysign(kNearlyHalf, steps)) + to.zero_point;
  }
}

/// Whether `count` int32 values all lie from -`limit` to `limit`.
bool all_within(const uint8_t* values, size_t count, uint32_t limit) {
  uint32_t outside = 0;
  for (size_t i = 0; i < count; ++i)
    outside |= base::load<uint32_t>(values + i * sizeof(uint32_t)) + limit > 2 * limit;
  return outside == 0;
}

}  // namespace

HostKernel by_table(const ir::Node& node, kernels::Workspace& workspace) {
  const size_t count = node.output().elements();
  if (count < size_t{4} * kByteValues || !is_function_of_a_byte(node)) return {};
  base::SharedBytes table = results_by_byte(node);
  if (table.empty()) return {};
  const size_t size = size_of(node.output().type);
  if (size == 1) return byte_function(table.data(), count, workspace);
  const auto loop = size == 2   ? look_up<uint16_t>
                    : size == 4 ? look_up<uint32_t>
                                : look_up<uint64_t>;
  const auto compute = [table = std::move(table), loop](const Operands& operands,
                                                        reference::Range range) {
    loop(table.data(), operands.inputs[0], range, operands.outputs[0]);
  };
  return reference::share({count, compute}, &workspace.pool());
}

HostKernel floats_to_bytes(const ir::Node& node, kernels::Workspace& /*workspace*/) {
  if (!node.as<ir::Cast>() || node.input().type != ElementType::kFloat32 ||
      !numeric::is_8_bit(node.output().type))
    return {};
  return [to = node.output().encoding(), count = node.output().bytes()](const Operands& operands) {
    encode_bytes(to, operands.inputs[0], count, operands.outputs[0]);
  };
}

HostKernel map_bytes(const ir::Node& node, kernels::Workspace& workspace) {
  if (!node.as<ir::Map>() || !has_constant_parameters(node) || node.input(1).bytes() != kByteValues)
    return {};
  return byte_function(node.input(1).constant.data(), node.output().elements(), workspace);
}

/// It is a depthwise convolution with weights of 1.
HostKernel mean_of_bytes(const ir::Node& node, kernels::Workspace& workspace) {
  constexpr int32_t kLeastChannels = 4;
  constexpr int64_t kMostWeights = 1 << 20;
  const auto* mean = node.as<ir::Mean>();
  if (!mean || !numeric::is_8_bit(node.input().type) || mean->axes.empty() ||
      mean->axes.back() - mean->axes.front() + 1 != std::ssize(mean->axes))
    return {};
  const ir::Shape& shape = node.input().shape;
  const auto terms =
      static_cast<int32_t>(count_of(shape, mean->axes.front(), mean->axes.back() + 1));
  const auto channels = static_cast<int32_t>(count_of(shape, mean->axes.back() + 1, shape.size()));
  const auto batches = static_cast<int32_t>(count_of(shape, 0, mean->axes.front()));
  if (channels < kLeastChannels || int64_t{terms} * channels > kMostWeights) return {};
  const std::vector<uint8_t> ones(static_cast<size_t>(terms) * channels, 1);
  kernels::Epilogue epilogue = reference::epilogue_of(node);
  epilogue.rescales.resize(1);
  return adapt(
      kernels::make_kernel(kernels::Convolution{.batches = batches,
                                                .window = {.rows = {.input = terms, .taps = terms}},
                                                .input_channels = channels,
                                                .output_channels = channels,
                                                .depthwise = true,
                                                .input = reference::encoding_of(node.input()),
                                                .weights = ones,
                                                .biases = std::vector<int32_t>(channels),
                                                .epilogue = std::move(epilogue)},
                           workspace));
}

HostKernel rescale_to_bytes(const ir::Node& node, kernels::Workspace& workspace) {
  if (node.input().type != ElementType::kInt32 || node.output().type != ElementType::kInt8)
    return {};
  const std::optional<ir::ConstantRescale> rescale = ir::ConstantRescale::of(node);
  if (!rescale) return {};
  const size_t count = node.output().elements();
  const size_t channels = rescale->rescales.size() == 1 ? count : rescale->rescales.size();
  const std::shared_ptr kernel = kernels::make_kernel(
      kernels::Rescaling{count / channels,
                         channels,
                         {rescale->rescales, rescale->output_zero_point, INT8_MIN, INT8_MAX}},
      workspace);
  // Whether a larger value is a fault depends on its channel, which the reference works out.
  return [kernel, count, limit = static_cast<uint32_t>(rescale->safe_magnitude),
          plain =
              reference::ReferenceHost(&workspace.pool()).prepare(node)](const Operands& operands) {
    if (!all_within(operands.inputs[0], count, limit)) return plain(operands);
    kernel->run(operands.inputs[0], operands.outputs[0]);
  };
}

}  // namespace npuforge::cpu
