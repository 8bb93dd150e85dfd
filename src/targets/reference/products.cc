#include "targets/reference/products.h"

#include <utility>

#include "targets/reference/operators.h"
#include "targets/reference/wide.h"

namespace npuforge::reference {

namespace {

HostKernel adapt_sums(const ir::Node& node, Convolve convolve) {
  const size_t zero_points = node.as<ir::Convolution>() ? 3 : 2;
  return [convolve = std::move(convolve), zero_points, input_type = node.input(zero_points).type,
          weight_type = node.input(zero_points + 1).type](const Operands& operands) {
    const bool fits =
        convolve({.input = operands.inputs[0],
                  .weights = operands.inputs[1],
                  .biases = zero_points > 2 ? operands.inputs[2] : nullptr,
                  .input_zero_point = zero_point_of(operands, zero_points, input_type),
                  .weight_zero_point = zero_point_of(operands, zero_points + 1, weight_type),
                  .output = operands.outputs[0]});
    operands.faults->undefined_unless(fits, "a sum overflows its type");
  };
}

}  // namespace

HostKernel adapt(const ir::Node& node, kernels::GeneralConvolution layer,
                 const std::function<Convolve(const kernels::GeneralConvolution&)>& make) {
  if (!ir::has_addend(node)) return adapt_sums(node, make(layer));
  const float min = std::exchange(layer.min, -INFINITY);
  const float max = std::exchange(layer.max, INFINITY);
  return [min, max, sums = adapt_sums(node, make(layer)),
          bytes = node.output().bytes()](const Operands& operands) {
    sums(operands);
    for (size_t at = 0; at < bytes; at += sizeof(float)) {
      const float total = base::load<float>(operands.outputs[0] + at) +
                          base::load<float>(operands.inputs[ir::kAddendInput] + at);
      base::store(operands.outputs[0] + at, std::clamp(total, min, max));
    }
  };
}

HostKernel sums::make(const ir::Node& node, const kernels::GeneralConvolution& layer) {
  return adapt(node, layer, [](const kernels::GeneralConvolution& sums) {
    return [sums](const auto& operands) { return kernels::convolve(sums, operands); };
  });
}

}  // namespace npuforge::reference
