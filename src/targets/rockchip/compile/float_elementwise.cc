// Each element-wise operator in the terms of a Chain.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "targets/rockchip/compile/float_chain.h"
#include "targets/rockchip/compile/float_operands.h"
#include "targets/rockchip/compile/movement.h"

namespace npuforge::rockchip::compile {
namespace {

using enum ir::Function;
using Op = Elementwise::Op;

/// From there on each function is within a step of a table's entries from 0 or 1.
constexpr double kLogisticReach = 10.5;
constexpr double kNormalReach = 4.25;

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double normal_distribution(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }
double normal_distribution_by_tanh(double x) {
  return logistic(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x));
}

/// The values times a function of them from 0 to 1. One table of the product would lose the small
/// results, and boards show spikes with tables that have negative results.
void apply_gate(Chain& chain, double (*function)(double), double reach) {
  const Cube values = chain.store();
  chain.look_up(function, reach);
  chain.combine(Op::kMultiply, values);
}

void apply_hard_swish(Chain& chain) {
  const Cube values = chain.store();
  chain.add(3);
  chain.multiply(1.0F / 6);
  chain.clamp(0, 1);
  chain.combine(Op::kMultiply, values);
}

/// For slopes of at most 1.
void apply_leaky_relu(Chain& chain, std::span<const float> slopes) {
  const Cube values = chain.store();
  chain.multiply(slopes);
  chain.combine(Op::kMaximum, values);
}

/// `op` is no division.
void apply_constants(Chain& chain, Op op, std::vector<float> constants) {
  if (op == Op::kSubtract) std::ranges::transform(constants, constants.begin(), std::negate());
  if (op == Op::kAdd || op == Op::kSubtract) return chain.add(constants);
  if (op == Op::kMultiply) return chain.multiply(constants);
  if (op == Op::kMaximum && constants == std::vector{0.0F}) return chain.clamp(0, INFINITY);
  chain.combine(op, constants);
}

/// The chain holds the operand `main`.
void apply_binary(Chain& chain, Op op, const ir::Node& node, size_t main, Lowering& lowering) {
  if (op == Op::kSubtract && main == 1) {
    chain.multiply(-1);
    op = Op::kAdd;
  }
  const ir::Tensor& other = node.input(1 - main);
  const Cube& form = chain.form();
  const Spread spread = spread_of(other);
  if (other.is_constant() && spread != Spread::kOther)
    return apply_constants(chain, op, floats_in(other));
  if (spread != Spread::kEveryChannel)
    return chain.combine(op, operand_of(node, 1 - main, form, lowering));
  chain.combine(op, lowering.features(node.op().inputs[1 - main],
                                      Cube::dense(form.type, 1, 1, form.channels)));
}

void apply(Chain& chain, const ir::Node& node, size_t main, Lowering& lowering) {
  const auto binary = [&](Op op) { apply_binary(chain, op, node, main, lowering); };
  if (node.as<ir::Add>()) return binary(Op::kAdd);
  switch (node.as<ir::Elementwise>()->function) {
    case kSubtract:
      return binary(Op::kSubtract);
    case kMultiply:
      return binary(Op::kMultiply);
    case kMaximum:
      return binary(Op::kMaximum);
    case kMinimum:
      return binary(Op::kMinimum);
    case kDivide: {
      std::vector<float> factors = floats_in(node.input(1));
      for (float& factor : factors) factor = 1 / factor;
      return chain.multiply(factors);
    }
    case kNegate:
      return chain.multiply(-1);
    case kClamp:
      return chain.clamp(floats_in(node.input(1))[0], floats_in(node.input(2))[0]);
    case kLeakyRelu:
      return apply_leaky_relu(chain, floats_in(node.input(1)));
    case kHardSwish:
      return apply_hard_swish(chain);
    case kLogistic:
      return chain.look_up(logistic, kLogisticReach);
    case kSwish:
      return apply_gate(chain, logistic, kLogisticReach);
    case kGelu:
      return apply_gate(chain, normal_distribution, kNormalReach);
    default:
      return apply_gate(chain, normal_distribution_by_tanh, kNormalReach);
  }
}

/// Which operand of `node` the tensor is, if the node can be computed as its values pass.
std::optional<size_t> joining_operand(const ir::Node& node, ir::TensorId tensor, const Chain& chain,
                                      const Lowering& lowering) {
  const ir::Tensor& output = node.output();
  if (!node.is_one_of<ir::Add, ir::Elementwise, ir::Reshape>() || !numeric::is_float(output.type) ||
      output.shape.empty() || output.shape.back() != chain.form().channels ||
      output.elements() != node.tensors()[tensor].elements()) {
    return std::nullopt;
  }
  const std::vector<ir::TensorId>& inputs = node.op().inputs;
  const auto is_there = [&](ir::TensorId id) { return id == tensor || lowering.is_ready(id); };
  if (!std::ranges::all_of(inputs, is_there)) return std::nullopt;
  return std::ranges::find(inputs, tensor) - inputs.begin();
}

}  // namespace

bool has_stages(ir::Function function) {
  return std::ranges::count(
             std::array{kSubtract, kMultiply, kMaximum, kMinimum, kDivide, kNegate, kClamp,
                        kLeakyRelu, kHardSwish, kLogistic, kSwish, kGelu, kGeluByTanh},
             function) != 0;
}

void finish_chain(Chain& chain, ir::TensorId tensor, Lowering& lowering) {
  while (const ir::Operator* next = lowering.sole_reader(tensor)) {
    const ir::Node node(lowering.graph().tensors, *next);
    const std::optional<size_t> main = joining_operand(node, tensor, chain, lowering);
    if (!main) break;
    if (!node.as<ir::Reshape>()) apply(chain, node, *main, lowering);
    lowering.absorb(*next);
    tensor = next->outputs[0];
  }
  lowering.define(tensor, chain.store());
}

void lower_elementwise(const ir::Node& node, Lowering& lowering) {
  const size_t main = main_operand(node).value_or(0);
  Chain chain(lowering.schedule(), lowering.features(node.op().inputs[main]));
  apply(chain, node, main, lowering);
  finish_chain(chain, node.op().outputs[0], lowering);
}

}  // namespace npuforge::rockchip::compile
