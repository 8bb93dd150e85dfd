// Each element-wise operator in the terms of a Chain.
#include <algorithm>
#include <array>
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

/// An operator whose operand `main` the chain holds.
struct Call {
  Chain& chain;
  const ir::Node& node;
  size_t main;
  Lowering& lowering;

  std::vector<float> parameter(size_t input) const { return floats_in(node.input(input)); }
};

template <Op kOp>
void binary(const Call& call) {
  apply_binary(call.chain, kOp, call.node, call.main, call.lowering);
}

void divide(const Call& call) {
  std::vector<float> factors = call.parameter(1);
  for (float& factor : factors) factor = 1 / factor;
  call.chain.multiply(factors);
}

struct Recipe {
  ir::Function function;
  void (*apply)(const Call&);
};

constexpr auto kRecipes = std::to_array<Recipe>({
    {kSubtract, binary<Op::kSubtract>},
    {kMultiply, binary<Op::kMultiply>},
    {kMaximum, binary<Op::kMaximum>},
    {kMinimum, binary<Op::kMinimum>},
    {kDivide, divide},
    {kNegate, [](const Call& call) { call.chain.multiply(-1); }},
    {kClamp,
     [](const Call& call) { call.chain.clamp(call.parameter(1)[0], call.parameter(2)[0]); }},
    {kLeakyRelu, [](const Call& call) { apply_leaky_relu(call.chain, call.parameter(1)); }},
    {kHardSwish, [](const Call& call) { apply_hard_swish(call.chain); }},
    {kLogistic, [](const Call& call) { call.chain.look_up(logistic, kLogisticReach); }},
    {kSwish, [](const Call& call) { apply_gate(call.chain, logistic, kLogisticReach); }},
    {kGelu, [](const Call& call) { apply_gate(call.chain, normal_distribution, kNormalReach); }},
    {kGeluByTanh,
     [](const Call& call) { apply_gate(call.chain, normal_distribution_by_tanh, kNormalReach); }},
});

void apply(Chain& chain, const ir::Node& node, size_t main, Lowering& lowering) {
  const Call call{chain, node, main, lowering};
  const auto* elementwise = node.as<ir::Elementwise>();
  if (!elementwise) return binary<Op::kAdd>(call);
  std::ranges::find(kRecipes, elementwise->function, &Recipe::function)->apply(call);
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
  return std::ranges::count(kRecipes, function, &Recipe::function) != 0;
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
