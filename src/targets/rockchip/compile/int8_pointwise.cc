#include "targets/rockchip/compile/int8_pointwise.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "compiler/byte_functions.h"
#include "targets/rockchip/compile/copies.h"
#include "targets/rockchip/compile/movement.h"
#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {
namespace {

using Rule = ir::Combine::Rule;

/// Longer ones are cut, which keeps the search short.
constexpr size_t kLongestComposition = 8;

std::optional<ir::Combine> combine_of(const ir::Node& node) {
  if (!numeric::is_8_bit(node.output().type)) return std::nullopt;
  if (const auto* add = node.as<ir::Add>())
    return ir::Combine{Rule::kSum, add->headroom_bits, add->input_rescales, add->epilogue};
  const auto* combine = node.as<ir::Combine>();
  return combine ? std::optional(*combine) : std::nullopt;
}

int32_t element_of(const ir::Tensor& constant) {
  return as_int8(constant, numeric::value_of_byte(*constant.constant.data(), constant.type));
}

bool is_scalar(const ir::Tensor& tensor) { return tensor.is_constant() && tensor.elements() == 1; }

/// The inputs that have a value for each element.
std::vector<ir::TensorId> variables_of(const ir::Node& node) {
  const std::vector<ir::TensorId>& inputs = node.op().inputs;
  if (!node.is_one_of<ir::Add, ir::Combine>() || is_scalar(node.input(1))) return {inputs[0]};
  return is_scalar(node.input(0)) ? std::vector{inputs[1]} : inputs;
}

bool is_pointwise(const ir::Node& node) {
  return node.op().outputs.size() == 1 && numeric::is_8_bit(node.output().type) &&
         node.is_one_of<ir::Add, ir::Combine, ir::Quantize, ir::Requantize, ir::Map, ir::Lookup,
                        ir::Elementwise>();
}

std::optional<Scaling> scaling_of(const ir::Node& node) {
  if (!node.is_one_of<ir::Quantize, ir::Requantize>()) return std::nullopt;
  return Scaling{device_zero_point(node.input()),
                 converter_for(factors_of(node)[0], device_zero_point(node.output()))};
}

Response clamping(Clamp clamp) {
  return Response::of(
      [&](int32_t value) { return std::clamp(value, clamp.lowest, clamp.highest); });
}

/// Of an operator with one operand.
Response response_of(const ir::Node& node) {
  if (const std::optional<Scaling> scaling = scaling_of(node)) {
    const Response clamp = clamping(clamp_of(node));
    return Response::of([&](int32_t value) { return clamp((*scaling)(value)); });
  }
  return Response::of([&](int32_t value) {
    const int32_t stored = value - INT8_MIN + numeric::lowest_8_bit(node.input().type);
    return as_int8(node.output(), compiler::apply_byte_function(node, stored));
  });
}

/// `known` has the operator's variables, as functions of one tensor.
Response compose(const ir::Node& node, const std::map<ir::TensorId, Response>& known) {
  const auto operand = [&](size_t index) {
    const auto found = known.find(node.op().inputs[index]);
    if (found != known.end()) return found->second;
    return Response::of([&](int32_t /*value*/) { return element_of(node.input(index)); });
  };
  const Response first = operand(0);
  if (const std::optional<Binary> binary = binary_of(node)) {
    const Response second = operand(1);
    return Response::of([&](int32_t value) { return (*binary)(first(value), second(value)); });
  }
  const Response own = response_of(node);
  return Response::of([&](int32_t value) { return own(first(value)); });
}

/// Any form will do for elements that are each by themselves.
Cube any_form(ir::TensorId id, Lowering& lowering) {
  const std::optional<Cube> known = lowering.find(id);
  return known ? *known : lowering.features(id);
}

Cube apply(const Cube& input, const Stages& stages, Schedule& schedule) {
  const Cube output =
      schedule.allocate(Cube::dense(input.type, input.height, input.width, input.channels));
  schedule.add(Pass{input, output, stages});
  return output;
}

Cube apply(const Cube& input, const Composition& composition, Schedule& schedule) {
  if (composition.response == Response::identity()) return input;
  Stages stages;
  composition.add_stages(0, stages);
  if (composition.scaling) std::swap(stages.bs, stages.bn);
  return apply(input, stages, schedule);
}

Cube lower_binary(const ir::Node& node, const Binary& binary, Lowering& lowering) {
  Cube form = cube_of(node.output());
  const std::optional<Cube> known = lowering.find(node.op().inputs[0]);
  if (known && node.input(0).shape == node.input(1).shape)
    form = Cube::dense(form.type, known->height, known->width, known->channels);
  const size_t main = binary.can_be_operand(1) ? 0 : 1;
  const Cube input = operand_of(node, main, form, lowering);
  const Cube other = operand_of(node, 1 - main, form, lowering);
  const Cube result = apply(input, binary.stages(main, other), lowering.schedule());
  return apply(result, Composition{.response = clamping(binary.remaining_clamp())},
               lowering.schedule());
}

}  // namespace

Clamp clamp_of(const ir::Node& node) {
  const ir::Epilogue& epilogue = *ir::epilogue_of(node.op().operation);
  return {as_int8(node.output(), epilogue.min), as_int8(node.output(), epilogue.max)};
}

std::vector<double> factors_of(const ir::Node& node) {
  std::vector<double> factors;
  if (const ir::Epilogue* epilogue = ir::epilogue_of(node.op().operation)) {
    for (const numeric::Rescale& rescale : epilogue->rescales) factors.push_back(rescale.factor());
  }
  const std::optional<ir::Combine> sum = combine_of(node);
  if (!sum || sum->input_rescales.size() != 2) return factors;
  const double common = std::ldexp(factors[0], sum->headroom_bits);
  return {common * sum->input_rescales[0].factor(), common * sum->input_rescales[1].factor()};
}

std::optional<Binary> binary_of(const ir::Node& node) {
  const std::optional<ir::Combine> combine = combine_of(node);
  if (!combine) return std::nullopt;
  const Rule rule = combine->rule;
  if (rule != Rule::kSum && rule != Rule::kDifference && rule != Rule::kProduct)
    return std::nullopt;
  const std::vector<double> factors = factors_of(node);
  return Binary(rule == Rule::kProduct,
                {{{device_zero_point(node.input(0)), factors.front()},
                  {device_zero_point(node.input(1)),
                   rule == Rule::kDifference ? -factors.back() : factors.back()}}},
                device_zero_point(node.output()), clamp_of(node));
}

bool is_unary(const ir::Node& node) { return is_pointwise(node) && variables_of(node).size() == 1; }

Composition Composition::from(const ir::Operator& first, ir::TensorId source, bool owns_source,
                              const Lowering& lowering) {
  const std::vector<ir::Tensor>& tensors = lowering.graph().tensors;
  std::map<ir::TensorId, Response> known{{source, Response::identity()}};
  std::vector<const ir::Operator*> taken;
  std::set<const ir::Operator*> waiting{&first};  // readers of what is inside, in their order
  const auto take_in = [&](ir::TensorId id) {
    waiting.insert(lowering.readers(id).begin(), lowering.readers(id).end());
    return !lowering.is_output(id);
  };
  Composition longest;
  if (owns_source && !take_in(source)) return longest;
  while (!waiting.empty() && taken.size() < kLongestComposition) {
    const ir::Node node(tensors, *waiting.extract(waiting.begin()).value());
    const auto is_known = [&](ir::TensorId id) { return known.contains(id); };
    if (!is_pointwise(node) || !std::ranges::all_of(variables_of(node), is_known)) break;
    const ir::TensorId result = node.op().outputs[0];
    known[result] = compose(node, known);
    taken.push_back(&node.op());
    if (waiting.empty()) {
      const bool only_scales = taken.size() == 1 && scaling_of(node) && clamp_of(node) == Clamp{};
      longest = {taken, known[result], only_scales ? scaling_of(node) : std::nullopt};
    }
    if (!take_in(result)) break;
  }
  return longest;
}

void Composition::add_stages(int32_t origin, Stages& stages) const {
  if (response == Response::identity()) {
    stages.output = {.offset = origin};
  } else if (scaling) {
    stages.bn = {.addend = origin - scaling->zero};
    stages.output = scaling->output;
  } else {
    response.add_stages(origin, stages);
  }
}

void lower_pointwise(const ir::Node& node, Lowering& lowering) {
  const ir::TensorId source = variables_of(node)[0];
  const Composition composition = Composition::from(node.op(), source, false, lowering);
  if (composition.operators.empty())
    return lowering.define(node.op().outputs[0], lower_binary(node, *binary_of(node), lowering));
  for (const ir::Operator* op : composition.operators) lowering.absorb(*op);
  lowering.define(composition.output(),
                  apply(any_form(source, lowering), composition, lowering.schedule()));
}

}  // namespace npuforge::rockchip::compile
