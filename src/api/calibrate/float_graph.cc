#include "api/calibrate/float_graph.h"

#include <algorithm>
#include <cmath>

#include "ir/constant_parameters.h"

namespace npuforge::calibration {
namespace {

using ir::Function;

bool is_float32(const ir::Tensor& tensor) { return tensor.type == ElementType::kFloat32; }

bool is_finite(const ir::Tensor& constant) {
  return std::ranges::all_of(base::values_of<float>(constant.constant.view()),
                             [](float value) { return std::isfinite(value); });
}

/// One input varies, and the others are single numbers.
bool is_unary(const ir::Node& node) {
  size_t varying = 0;
  for (size_t i = 0; i < node.op().inputs.size(); ++i)
    varying += !node.input(i).is_constant() || node.input(i).elements() > 1 ? 1 : 0;
  return varying == 1;
}

Role role_of(const ir::Node& node, Function function) {
  using enum Function;
  switch (function) {
    case kClamp:
      return ir::has_constant_parameters(node) ? Role::kClamp : Role::kFloat;
    case kSubtract:
    case kMultiply:
    case kLeakyRelu:
      return is_unary(node) ? Role::kFunction : Role::kArithmetic;
    // Activations. Functions with poles or steep ends magnify a rounded input, and are left out.
    case kAbs:
    case kLogistic:
    case kTanh:
    case kHardSwish:
    case kGelu:
    case kGeluByTanh:
    case kSwish:
    case kSoftplus:
    case kElu:
      return is_unary(node) ? Role::kFunction : Role::kFloat;
    default:
      return Role::kFloat;
  }
}

Role role_of(const ir::Node& node) {
  if (node.op().outputs.size() != 1 || !is_float32(node.output())) return Role::kFloat;
  for (size_t i = 0; i < node.op().inputs.size(); ++i) {
    const ir::Tensor& input = node.input(i);
    if (!is_float32(input)) return Role::kFloat;
    // A clamp's bounds may be infinite.
    const auto* elementwise = node.as<ir::Elementwise>();
    const bool is_bound = elementwise && elementwise->function == Function::kClamp;
    if (input.is_constant() && !is_bound && !is_finite(input)) return Role::kFloat;
  }
  if (const auto* convolution = node.as<ir::Convolution>()) {
    const bool fits = convolution->form != ir::Convolution::Form::kTransposed &&
                      convolution->stride.size() == 2 && ir::has_constant_parameters(node);
    return fits ? Role::kLayer : Role::kFloat;
  }
  if (const auto* elementwise = node.as<ir::Elementwise>())
    return role_of(node, elementwise->function);
  if (node.as<ir::Add>()) return is_unary(node) ? Role::kFunction : Role::kArithmetic;
  if (node.is_one_of<ir::Mean, ir::AveragePool2d>()) return Role::kArithmetic;
  if (const auto* pool = node.as<ir::Pool2d>())
    return pool->average ? Role::kArithmetic : Role::kMove;
  if (const auto* resize = node.as<ir::Resize>())
    return resize->bilinear ? Role::kFloat : Role::kMove;
  if (node.as<ir::Pad>()) {
    const bool with_zeros =
        node.op().inputs.size() == 1 ||
        (node.input(1).is_constant() && base::load<float>(node.input(1).constant.data()) == 0);
    return with_zeros ? Role::kMove : Role::kFloat;
  }
  if (node.as<ir::Concatenate>()) {
    const auto is_constant = [&](ir::TensorId id) { return node.tensors()[id].is_constant(); };
    return std::ranges::any_of(node.op().inputs, is_constant) ? Role::kFloat : Role::kMove;
  }
  return node.is_one_of<ir::Reshape, ir::Transpose, ir::Slice, ir::Interpolate>() ? Role::kMove
                                                                                  : Role::kFloat;
}

}  // namespace

FloatGraph::FloatGraph(const ir::Graph& graph)
    : graph_(graph),
      is_activation_(graph.tensors.size()),
      makers_(graph.tensors.size()),
      readers_(graph.tensors.size()),
      exposed_(graph.tensors.size()) {
  const auto note_activations = [&](std::span<const ir::TensorId> ids) {
    for (const ir::TensorId id : ids) {
      if (!is_float32(graph.tensors[id]) || is_activation_[id] ||
          std::ranges::count(graph.variables, id, &ir::Variable::tensor) != 0) {
        continue;
      }
      is_activation_[id] = true;
      activations_.push_back(id);
    }
  };
  note_activations(graph.inputs);
  for (size_t index = 0; index < size(); ++index) {
    const ir::Operator& op = graph.operators[index];
    note_reads(op, index);
    note_activations(op.outputs);
    for (const ir::TensorId id : op.outputs) makers_[id] = index;
    roles_.push_back(operands(index).empty() ? Role::kFloat : role_of(node(index)));
  }
  find_answers();
}

void FloatGraph::note_reads(const ir::Operator& op, size_t index) {
  const auto note = [&](std::span<const ir::TensorId> ids) {
    for (const ir::TensorId id : ids) {
      if (readers_[id].empty() || readers_[id].back() != index) readers_[id].push_back(index);
    }
  };
  note(op.inputs);
  for (const ir::Region& region : op.regions) {
    note(region.outputs);
    for (const ir::Operator& inner : region.operators) note_reads(inner, index);
  }
}

void FloatGraph::find_answers() {
  for (const ir::TensorId id : graph_.outputs) exposed_[id] = true;
  for (size_t index = size(); index-- > 0;) {
    const ir::Operator& op = graph_.operators[index];
    if (std::ranges::none_of(op.outputs, [&](ir::TensorId id) { return exposed_[id]; })) continue;
    if (node(index)
            .is_one_of<ir::Convolution, ir::MatrixProduct, ir::Attention, ir::LayerNormalize,
                       ir::L2Normalize, ir::Mean>()) {
      if (is_activation_[op.outputs[0]]) answers_.push_back(op.outputs[0]);
    } else {
      for (const ir::TensorId id : op.inputs) exposed_[id] = true;
    }
  }
}

std::vector<ir::TensorId> FloatGraph::operands(size_t index) const {
  std::vector<ir::TensorId> ids = graph_.operators[index].inputs;
  std::erase_if(ids, [&](ir::TensorId id) { return !is_activation_[id]; });
  return ids;
}

std::optional<size_t> FloatGraph::only_reader(ir::TensorId id) const {
  if (readers_[id].size() != 1 || is_output(id)) return std::nullopt;
  return readers_[id][0];
}

bool FloatGraph::is_output(ir::TensorId id) const {
  return std::ranges::count(graph_.outputs, id) != 0;
}

ir::RealRange clamp_of(const ir::Node& node) {
  if (const auto* convolution = node.as<ir::Convolution>())
    return {convolution->min, convolution->max};
  const auto* elementwise = node.as<ir::Elementwise>();
  if (!elementwise || elementwise->function != Function::kClamp) return {};
  return {base::load<float>(node.input(1).constant.data()),
          base::load<float>(node.input(2).constant.data())};
}

}  // namespace npuforge::calibration
