#include "targets/cpu/cpu_host.h"

#include "base/mapping.h"
#include "ir/constant_parameters.h"
#include "ir/zero_points.h"
#include "kernels/float_layers.h"
#include "targets/cpu/shortcuts.h"
#include "targets/reference/descriptions.h"
#include "targets/reference/products.h"
#include "targets/reference/reference_host.h"

namespace npuforge::cpu {
namespace {

using runtime::HostKernel;
using runtime::Operands;

HostKernel adapt_binary(std::shared_ptr<kernels::BinaryKernel> kernel) {
  return [kernel = std::move(kernel)](const Operands& operands) {
    kernel->run(operands.inputs[0], operands.inputs[1], operands.outputs[0]);
  };
}

/// Whether a packed copy would double large weights, to save under a tenth of the layer's time.
bool is_worth_borrowing(const ir::Node& node) {
  constexpr size_t kLeastBytes = 2 << 20;
  constexpr int64_t kLeastRows = 192;
  return !base::is_mapped(node.input(1).constant) && node.input(1).bytes() >= kLeastBytes &&
         node.output().elements() / node.output().shape.back() >= kLeastRows;
}

/// Empty unless all parameters are constants. The general kernel reports an illegal zero point.
HostKernel pack_layer(const ir::Node& node, const kernels::GeneralConvolution& layer, Sums sums,
                      kernels::Workspace& workspace) {
  for (size_t i = 1; i < ir::kAddendInput; ++i) {
    if (!node.input(i).is_constant()) return {};
  }
  const auto zero_point = [&](size_t input) {
    return ir::load_zero_point(node.input(input).type, node.input(input).constant.data());
  };
  const std::optional<int32_t> weight_zero_point = zero_point(4);
  if (zero_point(3) != 0 || !weight_zero_point) return {};
  const kernels::ConstantOperands constants{node.input(1).constant.data(),
                                            node.input(2).constant.data(), *weight_zero_point};
  std::shared_ptr<kernels::BinaryKernel> dense;
  if (sums == Sums::kFastest) dense = kernels::make_winograd_kernel(layer, constants, workspace);
  if (!dense && is_worth_borrowing(node))
    dense = kernels::make_borrowing_kernel(layer, constants, workspace);
  if (!dense) dense = kernels::make_dense_kernel(layer, constants, workspace);
  if (dense) {
    return [dense, adds = ir::has_addend(node)](const Operands& operands) {
      dense->run(operands.inputs[0], adds ? operands.inputs[ir::kAddendInput] : nullptr,
                 operands.outputs[0]);
    };
  }
  if (ir::has_addend(node)) return {};
  auto packed = kernels::make_packed_kernel(layer, constants, workspace);
  return packed ? adapt(std::move(packed)) : HostKernel();
}

bool broadcasts(const ir::Node& node) {
  return std::min(node.input(0).elements(), node.input(1).elements()) != node.output().elements();
}

}  // namespace

HostKernel adapt(std::shared_ptr<kernels::Kernel> kernel) {
  return [kernel = std::move(kernel)](const Operands& operands) {
    kernel->run(operands.inputs[0], operands.outputs[0]);
  };
}

HostKernel CpuHost::prepare(const ir::Node& node) {
  const auto tuned = [&](const auto& operation) {
    return kernels::make_kernel(reference::describe(node, operation), workspace_);
  };
  reference::ReferenceHost plain(&workspace_.pool());
  if (const auto layer = ir::general_layer_of(node)) {
    if (node.as<ir::Convolution>() && runs_ == Runs::kMany) {
      if (HostKernel packed = pack_layer(node, *layer, sums_, workspace_)) return packed;
    }
    // The verifier has seen that constant zero points are zero.
    if (node.as<ir::MatrixProduct>() && node.input(2).is_constant() &&
        node.input(3).is_constant()) {
      if (auto matrices = kernels::make_matrices_kernel(*layer, workspace_))
        return adapt_binary(std::move(matrices));
    }
    return reference::adapt(node, *layer, [&](const kernels::GeneralConvolution& sums) {
      const std::shared_ptr kernel = kernels::make_kernel(sums, workspace_);
      return [kernel](const auto& operands) { return kernel->run(operands); };
    });
  }
  if (const auto* blocks = node.as<ir::ToBlocks>()) return adapt(tuned(*blocks));
  if (const auto* blocks = node.as<ir::FromBlocks>()) return adapt(tuned(*blocks));
  for (const auto shortcut :
       {by_table, map_bytes, rescale_to_bytes, mean_of_bytes, arg_max_of_bytes, join_rows,
        pad_one_axis, blend_rows, pool_windows, float_lines, float_arithmetic, normalize_rows,
        mean_of_floats, attend_in_blocks, transpose_lanes, requantize_to_words, combine_words,
        floats_to_bytes, normalize_pixels}) {
    if (HostKernel kernel = shortcut(node, workspace_)) return kernel;
  }
  if (!numeric::is_8_bit(node.output().type)) return plain.prepare(node);
  if (const auto layer = ir::WeightedLayer::of(node)) {
    kernels::Convolution convolution = reference::describe(node, *layer);
    convolution.borrows_weights = runs_ == Runs::kFew;
    return adapt(kernels::make_kernel(convolution, workspace_));
  }
  if (const auto* pool = node.as<ir::AveragePool2d>()) return adapt(tuned(*pool));
  if (const auto* add = node.as<ir::Add>(); add && !broadcasts(node))
    return adapt_binary(tuned(*add));
  if (HostKernel kernel = by_pair_table(node, workspace_)) return kernel;
  return plain.prepare(node);
}

}  // namespace npuforge::cpu
