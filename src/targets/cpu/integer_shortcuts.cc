#include <numeric>

#include "ir/constant_parameters.h"
#include "kernels/rescaling.h"
#include "targets/cpu/shortcuts.h"
#include "targets/reference/reference_host.h"
#include "targets/reference/sharing.h"

namespace npuforge::cpu {
namespace {

using runtime::HostKernel;
using runtime::Operands;

constexpr int32_t kByteValues = 256;

bool is_function_of_a_byte(const ir::Node& node) {
  const auto* elementwise = node.as<ir::Elementwise>();
  const bool unary = elementwise ? ir::traits_of(elementwise->function).operands == 1
                                 : node.as<ir::Rescale>() && node.input(1).elements() == 1;
  return unary && size_of(node.input().type) == 1 && has_constant_parameters(node);
}

/// Empty if some byte makes the operator fault.
std::vector<uint8_t> results_by_byte(const ir::Node& node) {
  std::vector<uint8_t> bytes(kByteValues);
  std::iota(bytes.begin(), bytes.end(), 0);
  std::vector<ir::Tensor> tensors{{"", node.output().type, {kByteValues}},
                                  {"", node.input().type, {kByteValues}}};
  ir::Operator op{"", node.op().operation, {1}, {0}};
  std::vector<const uint8_t*> inputs{bytes.data()};
  for (size_t i = 1; i < node.op().inputs.size(); ++i) {
    op.inputs.push_back(tensors.size());
    inputs.push_back(tensors.emplace_back(node.input(i)).constant.data());
  }
  std::vector<uint8_t> results(tensors[0].bytes());
  const std::array outputs{results.data()};
  runtime::Faults faults;
  reference::ReferenceHost().prepare({tensors, op})({inputs, outputs, &faults});
  if (faults.undefined_result || faults.illegal_operand) results.clear();
  return results;
}

template <typename T>
void look_up(const uint8_t* table, const uint8_t* bytes, reference::Range range, uint8_t* results) {
#pragma GCC unroll 4
  for (size_t i = range.begin; i < range.end; ++i)
    base::store(results + i * sizeof(T), base::load<T>(table + bytes[i] * sizeof(T)));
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
  std::vector<uint8_t> table = results_by_byte(node);
  if (table.empty()) return {};
  const size_t size = size_of(node.output().type);
  const auto loop = size == 1   ? look_up<uint8_t>
                    : size == 2 ? look_up<uint16_t>
                    : size == 4 ? look_up<uint32_t>
                                : look_up<uint64_t>;
  const auto compute = [table = std::move(table), loop](const Operands& operands,
                                                        reference::Range range) {
    loop(table.data(), operands.inputs[0], range, operands.outputs[0]);
  };
  return reference::share({count, compute}, &workspace.pool());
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
