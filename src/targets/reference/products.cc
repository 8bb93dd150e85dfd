#include "targets/reference/products.h"

#include "targets/reference/operators.h"
#include "targets/reference/wide.h"

namespace npuforge::reference {

HostKernel adapt(const ir::Node& node,
                 std::function<bool(const kernels::ConvolutionOperands&)> convolve) {
  const size_t zero_points = node.op().inputs.size() - 2;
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

HostKernel sums::make(const ir::Node& node, const kernels::GeneralConvolution& layer) {
  return adapt(node, [layer](const auto& operands) { return kernels::convolve(layer, operands); });
}

}  // namespace npuforge::reference
